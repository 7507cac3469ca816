"""Any selector, run after the gaps have been filled or the incomplete rows deleted."""

from dataclasses import replace
from typing import Any

import numpy as np

from nanselect.errors import NoCompleteRows, unknown
from nanselect.missingness.imputers import IMPUTERS, impute
from nanselect.preprocessing.columns import ABSENT, Columns, dense
from nanselect.selectors.problem import Problem, Ranking
from nanselect.selectors.wrapping import UsesSelector
from nanselect.stats.scaling import Scaling


class ImputedSelector(UsesSelector):
    """Removes the gaps from the rows it is fitted on, then lets another selector rank the columns.

    `transform` still returns the original columns, gaps included.

    Parameters
    ----------
    selector : name, nanselect selector or scikit-learn selector
        It ranks the columns once they have no gaps.
    imputer : {"deletion", "zero", "mean", "knn", "em", "iterative", "dae", "gain"}
        "deletion" drops every row with a gap. "zero" scales each column to (0, 1] and puts gaps at 0. The others
        estimate numeric cells; absence in a text column stays a level of its own.

    References
    ----------
    Little and Rubin (2019). Statistical Analysis with Missing Data, third edition.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> ImputedSelector(k=2, selector="anova", imputer="knn").fit(*load_iris(return_X_y=True)).get_support()
    array([False, False,  True,  True])
    """

    selector: Any = "anova"
    imputer: str = "mean"

    def _check_options(self) -> None:
        super()._check_options()
        if self.imputer not in IMPUTERS:
            raise unknown("imputer", self.imputer, IMPUTERS)

    def _rank(self, problem: Problem) -> Ranking:
        inner = self._quiet_inner(problem.seed)
        values = dense(problem.columns.values)
        levels = problem.columns.levels
        if self.imputer == "deletion":
            return inner._rank_given_kept(
                _complete_cases(problem, np.isnan(values) | ((values == ABSENT) & (levels > 0)))
            )
        filled = values.astype(np.float64)
        numbers = values[:, levels == 0]
        if numbers.size and self.imputer == "zero":
            filled[:, levels == 0] = Scaling.unit(numbers).apply(numbers, np.float64)
        elif numbers.size:
            filled[:, levels == 0] = impute(numbers, self.imputer, problem.seed)
        return inner._rank_given_kept(replace(problem, columns=Columns(filled, levels)))


def _complete_cases(problem: Problem, gaps: np.ndarray) -> Problem:
    rows = np.flatnonzero(~gaps.any(axis=1))
    if len(rows) < 2 or not problem.target.take(rows).varies():
        left = "no rows" if not len(rows) else "too few rows to learn from"
        raise NoCompleteRows(f"Deleting the incomplete rows leaves {left}.")
    return problem.rows(rows)
