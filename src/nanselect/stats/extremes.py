"""Values so far from the rest, such as typos, that they would decide a mean or a variance alone."""

import numpy as np

EXTREME = 5.0  # in ninth deciles of the distance from the median: about 8 deviations of a bell curve
TAIL_LEVEL, TAIL_STRETCH = 0.995, 3.0  # a real tail ends within a few times the distance that nearly all values keep
RULING_SHARE = 0.75


def quantiles(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Observed values at these levels, along the last axis; NaN where there are none."""
    last = np.maximum(values.shape[-1] - np.isnan(values).sum(axis=-1, keepdims=True) - 1, 0)
    return np.take_along_axis(np.sort(values), (last * levels).astype(int), axis=-1)


def median_and_reach(values: np.ndarray, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
    """Along the last axis: the median, and the distance from it that this share of the other values stay within."""
    median = quantiles(values, np.array([0.5]))
    distances = np.abs(values - median)
    return median, np.nan_to_num(quantiles(np.where(distances > 0, distances, np.nan), np.array([level])))


def without_extremes(values: np.ndarray) -> np.ndarray:
    """A quantity with its typos and any long tail pulled in, so that they do not drown the other rows."""
    median, reach = median_and_reach(values)
    return values.clip(median - EXTREME * reach, median + EXTREME * reach)


def plausible_range(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bounds along the last axis that take in a long tail, but not a lone value far beyond it."""
    median, reach = median_and_reach(values, TAIL_LEVEL)
    return median - TAIL_STRETCH * reach, median + TAIL_STRETCH * reach


def is_ruled_by_extremes(values: np.ndarray) -> bool:
    """Whether most of a quantity's variance lies in its extremes, so that R-squared would say little of the rest."""
    return bool(without_extremes(values).var() < (1 - RULING_SHARE) * values.var())
