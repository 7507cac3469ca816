"""A quick look at every column, for tables too wide to study in full."""

import numpy as np

from nanselect.selectors.confirmed.sample import Sample
from nanselect.stats.matrices import ratio
from nanselect.stats.moments import Moments


def leading_columns(sample: Sample, residual: np.ndarray) -> np.ndarray:
    """All columns, from the one whose value or absence correlates most with `residual`. Text goes by its codes."""
    columns = sample.columns
    residual = sample.layout.unpool(residual)
    ones = np.ones(columns.n_rows)
    moments = Moments.of(columns.values, np.vstack([ones, residual - residual.mean(axis=1, keepdims=True)]), ones)
    n_observed = moments.count[0]
    mean = ratio(moments.total[0], n_observed)
    covariances = moments.total[1:] - mean * moments.count[1:]
    by_value = ratio((covariances**2).sum(axis=0), moments.squares - n_observed * mean**2)
    by_absence = ratio((moments.count[1:] ** 2).sum(axis=0), n_observed * (1 - n_observed / columns.n_rows))
    return np.argsort(-np.maximum(by_value, by_absence), kind="stable")
