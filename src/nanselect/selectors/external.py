"""Any scikit-learn selector, given the ranking, the raw frames and the options that ours have."""

from inspect import signature
from typing import Any

import numpy as np
from sklearn.feature_selection import f_classif, f_regression
from sklearn.utils import get_tags

from nanselect.errors import InputError
from nanselect.selectors.embedded.inputs import Inputs
from nanselect.selectors.estimators import fill_gaps, fit_copy, importances_of, seeded, takes_gaps, task_of
from nanselect.selectors.options import Tunable
from nanselect.selectors.problem import Problem, Ranking

COUNT_PARAMETERS = ("k", "n_features_to_select", "max_features")  # scikit-learn's names for how many to choose


class ExternalSelector(Tunable):
    """Runs a selector from scikit-learn, or from a library that follows it. `make_selector` wraps one in this.

    It gets numbers unscaled and text as an indicator per level. It gets gaps as NaN if it takes them, and otherwise
    at the mean. The columns that it chooses rank first, in order of its scores, ranks or importances.

    Parameters
    ----------
    selector : scikit-learn selector
        If its number of columns is left at the default, it is asked for k. Otherwise at most k of its choice are
        taken. `f_classif`, scikit-learn's default test, becomes `f_regression` for a numeric target.

    References
    ----------
    Pedregosa and others (2011). Scikit-learn: machine learning in Python. JMLR 12.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.feature_selection import SelectKBest
    >>> ExternalSelector(k=2, selector=SelectKBest()).fit(*load_iris(return_X_y=True)).ranking_
    array([3, 4, 1, 2])
    """

    selector: Any = None

    @property
    def tasks(self) -> tuple[str, ...]:  # type: ignore[override]
        needs_target = get_tags(self.selector).target_tags.required or hasattr(self.selector, "estimator")
        return ("classification", "regression") + ("unsupervised",) * (not needs_target)

    @property
    def sizes_itself(self) -> bool:  # type: ignore[override]
        return self._open_count() is None

    def _check_options(self) -> None:
        if isinstance(self.selector, type) or not hasattr(self.selector, "get_support"):
            raise InputError(f"selector must be a scikit-learn selector, not {self.selector!r:.60}.")

    def _task(self) -> str:
        return task_of(getattr(self.selector, "estimator", None)) if self.task == "auto" else self.task

    def _open_count(self) -> str | None:
        """The selector's parameter for how many columns to choose, if it has one that was left at its default."""
        declared = signature(type(self.selector)).parameters
        given = self.selector.get_params(deep=False)
        return next(
            (name for name in COUNT_PARAMETERS if name in given and given[name] == declared[name].default), None
        )

    def _rank(self, problem: Problem) -> Ranking:
        inputs = Inputs.of(problem, standardise=False).without_empty_levels()
        selector = seeded(self.selector, problem.seed)
        values = inputs.values if takes_gaps(selector) else fill_gaps(inputs.values, problem.weights)[0]
        if count := self._open_count():
            selector.set_params(**{count: min(problem.k, max(values.shape[1] - 1, 1))})  # some refuse to choose all
        if problem.task == "regression" and getattr(selector, "score_func", None) is f_classif:
            selector.set_params(score_func=f_regression)
        fitted = fit_copy(selector, values, None if problem.task == "unsupervised" else problem.y, problem.weights)

        is_chosen = inputs.by_column(fitted.get_support()) > 0
        is_chosen[problem.kept] = True
        scores = np.full(problem.columns.n_columns, -np.inf)
        np.fmax.at(scores, inputs.owner, _evidence(fitted, values.shape[1]))
        scores[np.isneginf(scores)] = scores[np.isfinite(scores)].min(initial=0)
        order = inputs.ranking(scores).order
        order = order[np.argsort(~is_chosen[order], kind="stable")]
        return Ranking(scores, order, None if count else int(is_chosen.sum()))


def _evidence(selector: Any, n_inputs: int) -> np.ndarray:
    """Whatever a fitted selector shows of each input's worth; higher is better."""
    ranks = getattr(selector, "ranking_", None)
    candidates: tuple[Any, ...] = (
        getattr(selector, "scores_", None),
        getattr(selector, "variances_", None),
        None if ranks is None else 1 / np.maximum(ranks, 1),
        importances_of(selector),
        importances_of(getattr(selector, "estimator_", None)),
    )
    return next((found for found in candidates if np.shape(found) == (n_inputs,)), selector.get_support().astype(float))
