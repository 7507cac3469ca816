"""Scaling learned from observed cells."""

from dataclasses import dataclass

import numpy as np

from nanselect.stats.extremes import plausible_range
from nanselect.stats.matrices import BLOCK_CELLS, Matrix, column_blocks, observed_range

UNIT_FLOOR = 0.01  # the lowest observed value, kept apart from a gap at 0
SUSPECT = 4  # a column with no value this many deviations out is not searched for extremes


@dataclass(frozen=True)
class Scaling:
    """Maps a value to `(value - offset) / spread` and, by default, a gap to 0."""

    offset: np.ndarray
    spread: np.ndarray

    @classmethod
    def standard(cls, values: Matrix, weights: np.ndarray | None = None) -> "Scaling":
        """Mean 0 and deviation 1 over observed cells, which puts a gap at the training mean."""
        weights = np.ones(values.shape[0]) if weights is None else weights
        mean = np.zeros(values.shape[1])
        spread = np.zeros(values.shape[1])
        for span, block in column_blocks(values, _block_cells(values)):
            # Measuring from an observed value keeps a constant column's deviation at exactly 0.
            origin = np.nan_to_num(np.fmin.reduce(block, axis=0)).astype(np.float64)
            observed = (block == block).astype(np.float64)
            shifted = block - origin
            np.fmax(shifted, 0, out=shifted)  # nothing lies below the origin, so this only turns gaps into 0
            total = np.maximum(weights @ observed, np.finfo(float).tiny)
            centre = weights @ shifted / total
            shifted -= centre
            shifted *= observed
            mean[span] = origin + centre
            spread[span] = np.sqrt(weights @ np.square(shifted, out=shifted) / total)
        return cls(mean, np.where(spread > 0, spread, 1))

    @classmethod
    def robust(cls, values: Matrix) -> "Scaling":
        """The standard scaling, measured with implausible values pulled in, so that no typo flattens a column."""
        scaling = cls.standard(values)
        if isinstance(values, np.ndarray):
            farthest = np.abs(np.array(observed_range(values)) - scaling.offset).max(axis=0)
            suspects = np.flatnonzero(farthest > SUSPECT * scaling.spread)
            for span, block in column_blocks(values[:, suspects]):
                low, high = plausible_range(np.ascontiguousarray(block.T))
                tame = cls.standard(block.clip(low.T, high.T))
                scaling.offset[suspects[span]] = tame.offset
                scaling.spread[suspects[span]] = tame.spread
        return scaling

    @classmethod
    def unit(cls, values: Matrix) -> "Scaling":
        """The published NNFS scaling: observed values in (0, 1], so that only a gap is 0."""
        low, high = (np.nan_to_num(bound).astype(np.float64) for bound in observed_range(values))
        spread = np.where(high > low, high - low, 1) / (1 - UNIT_FLOOR)
        return cls(low - UNIT_FLOOR * spread, spread)

    def select(self, indices: np.ndarray) -> "Scaling":
        return Scaling(self.offset[indices], self.spread[indices])

    def apply(self, values: Matrix, dtype: type = np.float32, gap: float = 0.0) -> np.ndarray:
        """A new dense matrix, with `gap` in the empty cells."""
        scaled: np.ndarray = np.empty(values.shape, dtype)
        for span, block in column_blocks(values, _block_cells(values)):
            block = block - self.offset[span]
            block /= self.spread[span]
            if not np.isnan(gap):
                np.putmask(block, block != block, gap)
            scaled[:, span] = block
        return scaled


def standardised(values: Matrix, weights: np.ndarray | None = None) -> np.ndarray:
    """Columns with mean 0 and deviation 1 over their observed cells. A gap, and a constant column, become 0."""
    return Scaling.standard(values, weights).apply(values, np.float64)


def _block_cells(values: Matrix) -> int:
    """Small enough to stay in the processor's cache, unless that would leave only a few columns to a block."""
    return int(np.clip(64 * values.shape[0], BLOCK_CELLS // 16, BLOCK_CELLS))
