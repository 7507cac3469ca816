"""Filters that count a column's bins against the target, and so see any shape of dependence."""

import numpy as np

from nanselect.selectors.base import Selector
from nanselect.selectors.information.binning import Binned
from nanselect.selectors.information.measures import dependence, repeats_if_weighted, target_labels
from nanselect.selectors.problem import Problem, Ranking


class MutualInfoSelector(Selector):
    """Mutual information with the target, in nats, beyond what chance gives.

    Each column is cut into 2, 4, 8 and up to 64 quantile bins and scores at its best resolution, so that both faint
    trends and fine patterns show. It is measured on observed cells and multiplied by the share of rows observed.

    >>> from sklearn.datasets import load_iris
    >>> MutualInfoSelector(k=2).fit(*load_iris(return_X_y=True)).get_support(indices=True)
    array([2, 3])
    """

    def _rank(self, problem: Problem) -> Ranking:
        margin = information_beyond_chance(problem)
        return Ranking(np.maximum(margin, 0), order=np.argsort(-margin, kind="stable"))


def information_beyond_chance(problem: Problem) -> np.ndarray:
    """Each column's mutual information, less the mean and one standard deviation of a useless column's."""
    n_rows, weights = problem.repeats.sum(), repeats_if_weighted(problem)
    n_bins = 2 ** int(np.clip(np.round(np.log2(n_rows) / 2), 2, 6))
    margins = []
    for table in Binned.by_quantile(problem.columns, n_bins, weights).count(*target_labels(problem), weights, n_bins):
        table, best = table[:, 1:], np.full(table.shape[2], -np.inf)
        while table.shape[1] > 1:
            information, freedom = dependence(table)
            best = np.maximum(best, np.where(freedom > 0, information - freedom / 2 - np.sqrt(freedom / 2), -np.inf))
            table, upper = table[:, ::2].copy(), table[:, 1::2]
            table[:, : upper.shape[1]] += upper
        margins.append(best / n_rows)
    return np.concatenate(margins)
