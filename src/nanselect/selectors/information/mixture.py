"""Discretisation by expectation-maximisation: a column's bins are the components of a Gaussian mixture."""

import numpy as np
from scipy.special import softmax

from nanselect.preprocessing.columns import Columns
from nanselect.stats.binning import GAP, Binned
from nanselect.stats.matrices import ratio

SLICES = 32  # the mixture is fitted to this many quantile slices of a column, so its cost does not grow with the rows
ITERATIONS = 20
VARIANCE_FLOOR = 1e-3  # as a share of the column's, so that no component shrinks onto one value and stays there


def bin_by_mixture(columns: Columns, n_components: int, weights: np.ndarray | None) -> Binned:
    """Each cell's likeliest component. Text, and a column of no more values than components, keeps a bin per value."""
    binned = columns.binned(SLICES, weights)
    weights = np.ones(columns.n_rows) if weights is None else weights
    n_codes = max(SLICES, int(columns.levels.max())) + 1
    for span in binned.spans(extra_cells=n_codes):
        cells, owner, values = binned.cells(span, columns.values)
        width = span.stop - span.start
        zero_code = binned.zero_code[span]
        mass = np.tile(weights, width) if binned.rows is None else weights[binned.rows[cells]]
        place = binned.codes[cells] * np.intp(width) + owner
        values = np.nan_to_num(values).astype(float)
        count = np.bincount(place, mass, n_codes * width).astype(float)
        zeros = zero_code * np.intp(width) + np.arange(width)
        implicit = weights.sum() - np.bincount(owner, mass, width)
        count[zeros] += implicit
        mean = ratio(np.bincount(place, mass * values, len(count)), count)
        scatter = np.bincount(place, mass * (values - mean[place]) ** 2, len(count)).astype(float)
        scatter[zeros] += implicit * mean[zeros] ** 2
        count, mean, variance = (part.reshape(n_codes, width)[1:] for part in (count, mean, ratio(scatter, count)))

        recoded = np.tile(np.arange(n_codes)[:, None], width)
        mixed = (columns.levels[span] == 0) & ((count > 0).sum(axis=0) > n_components)
        recoded[GAP + 1 :, mixed] = 1 + _components(count[:, mixed], mean[:, mixed], variance[:, mixed], n_components)
        binned.codes[cells] = recoded.ravel()[place]
        zero_code[:] = recoded.ravel()[zeros]
    return binned


def _components(count: np.ndarray, mean: np.ndarray, variance: np.ndarray, n_components: int) -> np.ndarray:
    """The component of each slice, given the slices' weights, means and variances by (slice, column)."""
    share = count / count.sum(axis=0)
    occupied = count > 0
    mean = mean - (share * mean).sum(axis=0)
    floor = VARIANCE_FLOOR * (share * (mean**2 + variance)).sum(axis=0)
    start = (np.cumsum(occupied, axis=0) - 1) * n_components // occupied.sum(axis=0)
    belonging = (start == np.arange(n_components)[:, None, None]).astype(float)
    for _ in range(ITERATIONS):
        mass = belonging * share
        size = mass.sum(axis=1, keepdims=True) + np.finfo(float).tiny
        squares = (mean - (mass * mean).sum(axis=1, keepdims=True) / size) ** 2 + variance
        spread = (mass * squares).sum(axis=1, keepdims=True) / size + floor
        belonging = softmax(np.log(size) - (np.log(spread) + squares / spread) / 2, axis=0)
    return belonging.argmax(axis=0)
