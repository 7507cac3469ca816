"""Recursive feature elimination."""

from numbers import Integral
from typing import Any

import numpy as np

from nanselect.errors import InputError
from nanselect.selectors.embedded.inputs import Inputs
from nanselect.selectors.embedded.trees import forest
from nanselect.selectors.estimators import Wrapper, fill_gaps, fit_copy, seeded, steps_of, takes_gaps
from nanselect.selectors.options import number, progress_bar, whole_number
from nanselect.selectors.problem import Problem, Ranking

FEW = 5  # below k, elimination goes on down to this many, so that the chosen columns are in order too


class RFESelector(Wrapper):
    """Fits a model, drops its least important columns, and fits again.

    Parameters
    ----------
    estimator : scikit-learn estimator with `coef_` or `feature_importances_`, optional
        It gets numbers unscaled, and gaps as NaN if it takes them or else at the mean. By default a random forest.
    step : int or float
        How many columns a round drops, or below 1 what share of those that remain.
    n_estimators, n_jobs : int
        For the default forest.
    progress : "auto" or bool

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> RFESelector(k=2, random_state=0).fit(*load_iris(return_X_y=True)).get_support(indices=True)
    array([2, 3])
    """

    step: int | float = 0.3
    n_estimators: int = 100
    n_jobs: int | None = None
    progress: bool | str = "auto"

    def _rank(self, problem: Problem) -> Ranking:
        n_trees = whole_number("n_estimators", self.n_estimators)
        model = (
            forest(problem, n_trees, self.n_jobs) if self.estimator is None else seeded(self.estimator, problem.seed)
        )
        inputs = Inputs.of(problem, standardise=self.estimator is None)
        values = inputs.values if takes_gaps(model) else fill_gaps(inputs.values, problem.weights)[0]
        alive, rounds_survived = np.unique(inputs.owner), np.zeros(problem.columns.n_columns)
        sizes = self._sizes(len(alive), problem.k, min(problem.k, max(FEW, len(problem.kept) + 1)))
        with progress_bar(self.progress, type(self).__name__, "round") as bar:
            bar.total = len(sizes)
            for survived, size in enumerate(sizes, start=1):
                among = np.isin(inputs.owner, alive)
                fitted = fit_copy(model, values if among.all() else values[:, among], problem.y, problem.weights)
                importance = inputs.by_column(_importances(fitted, among.sum()), among)
                importance[problem.kept] = np.inf
                alive = alive[np.argsort(-importance[alive], kind="stable")]
                rounds_survived[alive] = survived - np.arange(len(alive)) / len(alive)
                alive = alive[:size]
                bar.update()
        return inputs.ranking(rounds_survived)

    def _sizes(self, n_columns: int, k: int, last: int) -> list[int]:
        """How many columns each round leaves. One leaves exactly k."""
        is_count = isinstance(self.step, Integral)
        step = whole_number("step", self.step) if is_count else number("step", self.step)
        sizes = []
        while n_columns > last:
            dropped = max(1, int(step if is_count else step * n_columns))
            n_columns = max(n_columns - dropped, k if n_columns > k else last)
            sizes.append(n_columns)
        return sizes or [n_columns]


def _importances(model: Any, n_inputs: int) -> np.ndarray:
    last = steps_of(model)[-1]
    if hasattr(last, "coef_"):
        importances = (np.atleast_2d(last.coef_) ** 2).sum(axis=0)
    else:
        importances = getattr(last, "feature_importances_", ())
    if len(importances) != n_inputs:
        raise InputError(f"rfe needs coef_ or feature_importances_ for each column, which {type(last).__name__} lacks.")
    return importances
