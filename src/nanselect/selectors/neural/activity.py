"""The activity that a numeric column gives its input neuron. Arrays here have the shape (columns, rows)."""

from collections.abc import Iterator

import numpy as np

from nanselect.preprocessing.columns import Columns
from nanselect.stats.extremes import median_and_reach
from nanselect.stats.matrices import dense
from nanselect.stats.scaling import Scaling

BLOCK_CELLS = 1 << 18  # small enough to stay in the processor's cache
PEAK = 3.0  # no neuron's activity exceeds this, so a column that is rarely on speaks softly
OUTLIER = 10.0  # deviations are cut at this multiple of their ninth decile


def numeric_blocks(columns: Columns, positions: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The numeric columns among `positions`, a few at a time: their positions, and their compressed values."""
    numeric = positions[columns.levels[positions] == 0]
    width = max(16, BLOCK_CELLS // columns.n_rows)
    for start in range(0, len(numeric), width):
        block = numeric[start : start + width]
        yield block, compress(np.ascontiguousarray(dense(columns.values[:, block]).T))


def compress(values: np.ndarray) -> np.ndarray:
    """Distance from the median, free of offset and units: linear nearby and logarithmic far away. NaN stays NaN."""
    median, reach = median_and_reach(values)
    deviations = (
        ((values - median) / np.where(reach > 0, OUTLIER * reach, 1)).clip(-1, 1).astype(np.float32, copy=False)
    )
    observed = ~np.isnan(values)
    typical = np.fmax(np.abs(deviations), 0).sum(axis=1) / np.maximum(observed.sum(axis=1, dtype=np.float32), 1)
    return np.arcsinh(deviations / np.where(typical > 0, typical, 1)[:, None])


def activity(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Standardised values, scaled down where they would pass `PEAK`. A gap is 0, which is no activity."""
    scaled = Scaling.standard(values.T, weights).apply(values.T).T
    return scaled / np.maximum(1, np.abs(scaled).max(axis=1, keepdims=True) / PEAK)
