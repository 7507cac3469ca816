"""Weighted sums over observed cells, from which means, variances and correlations follow."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import sparse

from nanselect.stats.matrices import Matrix

TILE_CELLS = 1 << 15  # small enough that the passes over a tile stay in the processor's cache
TILE_LENGTH = 2048
MAX_OFFSET = 100  # in ranges of the column: sums of squares lose about twice its digits


@dataclass(frozen=True)
class Moments:
    """Sums of 1, x and x squared over each column's observed cells, with x measured from `origin`.

    `count` and `total` have a row for each row of the loadings that weighted them.
    """

    count: np.ndarray
    total: np.ndarray
    squares: np.ndarray
    origin: np.ndarray

    @classmethod
    def of(cls, values: Matrix, loadings: np.ndarray, weights: np.ndarray | None) -> "Moments":
        """`loadings`, of shape (sums, rows), weight `count` and `total`; `weights` weight `squares`, if wanted."""
        if isinstance(values, np.ndarray):
            return cls._of_dense(values, loadings, weights)
        gaps = np.isnan(values.data)
        filled = np.where(gaps, 0, values.data).astype(float)

        def sums(factors: np.ndarray, cells: np.ndarray) -> np.ndarray:
            return factors @ sparse.csc_array((cells, values.indices, values.indptr), values.shape)

        count = loadings.sum(axis=1, keepdims=True) - sums(loadings, gaps)
        zeros = np.zeros(values.shape[1])
        return cls(count, sums(loadings, filled), zeros if weights is None else sums(weights, filled**2), zeros)

    @classmethod
    def _of_dense(cls, values: np.ndarray, loadings: np.ndarray, weights: np.ndarray | None) -> "Moments":
        # Most tables are complete and near enough to 0 to be summed as they are. The first rows tell, or a NaN sum.
        if (np.abs(values[0]) <= MAX_OFFSET * np.ptp(values[:32], axis=0)).all():
            plain = cls._of_tiles(values, loadings, weights, None)
            if not np.isnan(plain.total).any():
                return plain
        # From the lowest value, a large offset costs no precision, and fmax alone turns the gaps into zeros.
        low = np.fmin.reduce(values, axis=0).astype(float)
        return cls._of_tiles(values, loadings, weights, np.where(np.isnan(low), 0, low))

    @classmethod
    def _of_tiles(
        cls, values: np.ndarray, loadings: np.ndarray, weights: np.ndarray | None, low: np.ndarray | None
    ) -> "Moments":
        n_rows, n_columns = values.shape
        count, total = np.zeros((2, len(loadings), n_columns))
        squares = np.zeros(n_columns)
        # A tile is long in the direction in which the table lies in memory.
        length = min(n_rows if np.isfortran(values) else n_columns, TILE_LENGTH)
        height, width = (TILE_CELLS // length, length)[:: -1 if np.isfortran(values) else 1]
        for top, left in product(range(0, n_rows, height), range(0, n_columns, width)):
            rows = slice(top, top + height)
            span = slice(left, left + width)
            if low is None:
                tile = values[rows, span].astype(float, copy=False)
            else:
                tile = values[rows, span] - low[span]
                count[:, span] += _sums(loadings[:, rows], (tile == tile).astype(float))
                np.fmax(tile, 0, out=tile)
            total[:, span] += _sums(loadings[:, rows], tile)
            if weights is not None:
                squares[span] += weights[rows] @ np.square(tile)
        if low is None:
            return cls(count + loadings.sum(axis=1, keepdims=True), total, squares, np.zeros(n_columns))
        return cls(count, total, squares, low)


def _sums(loadings: np.ndarray, tile: np.ndarray) -> np.ndarray:
    """For a few loadings, vector products beat a matrix product, which first copies the tile."""
    return (loadings[:, None] @ tile)[:, 0] if len(loadings) <= 4 else loadings @ tile
