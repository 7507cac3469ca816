"""Weighted sums over observed cells, from which means, variances and correlations follow."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nanselect.preprocessing.columns import Matrix
from nanselect.preprocessing.encoding import observed_range

TILE_CELLS = 1 << 15  # small enough that the passes over a tile stay in the processor's cache
TILE_SIDE = 512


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
    def of(cls, values: Matrix, loadings: np.ndarray, weights: np.ndarray) -> "Moments":
        """`loadings`, of shape (sums, rows), weight `count` and `total`; `weights` weight `squares`."""
        if isinstance(values, np.ndarray):
            return cls._of_dense(values, loadings, weights)
        gaps = np.isnan(values.data)
        filled = np.where(gaps, 0, values.data).astype(float)

        def sums(factors: np.ndarray, cells: np.ndarray) -> np.ndarray:
            return factors @ sparse.csc_array((cells, values.indices, values.indptr), values.shape)

        count = loadings.sum(axis=1, keepdims=True) - sums(loadings, gaps)
        return cls(count, sums(loadings, filled), sums(weights, filled**2), np.zeros(values.shape[1]))

    @classmethod
    def _of_dense(cls, values: np.ndarray, loadings: np.ndarray, weights: np.ndarray) -> "Moments":
        n_rows, n_columns = values.shape
        # From the lowest value, a large offset costs no precision, and fmax alone turns the gaps into zeros.
        origin = np.nan_to_num(observed_range(values)[0]).astype(float)
        count, total = np.zeros((2, len(loadings), n_columns))
        squares = np.zeros(n_columns)
        width = min(n_columns, TILE_SIDE)
        height = TILE_CELLS // width
        for top in range(0, n_rows, height):
            rows = slice(top, top + height)
            for left in range(0, n_columns, width):
                span = slice(left, left + width)
                tile = values[rows, span] - origin[span]
                count[:, span] += loadings[:, rows] @ (tile == tile)
                np.fmax(tile, 0, out=tile)
                total[:, span] += loadings[:, rows] @ tile
                squares[span] += weights[rows] @ np.square(tile, out=tile)
        return cls(count, total, squares, origin)


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """The quotient, or 0 where there is nothing to divide by."""
    return numerator / np.where(denominator > 0, denominator, np.inf)
