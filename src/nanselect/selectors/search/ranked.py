"""Searches that put the columns in order once, and then only ask how many to take."""

from collections.abc import Iterable

import numpy as np

from nanselect.selectors.options import whole_number
from nanselect.selectors.search.base import Search
from nanselect.selectors.search.scorer import Subset
from nanselect.selectors.search.walk import Walk


class OnePassSelector(Search):
    """Orders columns by their score alone, and keeps the best prefix of at most k.

    References
    ----------
    Guyon and Elisseeff (2003). An introduction to variable and feature selection. JMLR 3.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> OnePassSelector(k=4, random_state=0).fit(*load_iris(return_X_y=True)).n_evaluations_
    7
    """

    stops_early = adds_best_first = True

    def _search(self, walk: Walk) -> None:
        prefixes = _prefixes(walk, walk.score([(*walk.kept, column) for column in walk.free]))
        walk.score(prefixes)  # in one batch
        for prefix in prefixes:
            walk.go(walk.at(prefix))

    def _cost(self, n_free: int, n_wanted: int, up_to: bool) -> int:
        return n_free + n_wanted - 1


class GrowingSelector(Search):
    """Adds columns in order of correlation with the target until the score falls, or k is reached.

    Correlation is measured on observed cells, as in `anova`.

    Parameters
    ----------
    patience : int
        Stop when this many steps in a row have scored below the best. One alone is often just noise.

    References
    ----------
    Guyon and Elisseeff (2003). An introduction to variable and feature selection. JMLR 3.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> GrowingSelector(k=2, random_state=0).fit(*load_iris(return_X_y=True)).path_[0].columns
    (2,)
    """

    stops_early = adds_best_first = True

    patience: int = 5

    def _check_options(self) -> None:
        super()._check_options()
        whole_number("patience", self.patience)

    def _search(self, walk: Walk) -> None:
        best = -np.inf
        failures = 0
        for visit in map(walk.at, self._arrange(_prefixes(walk, walk.relevance[list(walk.free)]))):
            walk.go(visit)
            best, failures = (visit.score, 0) if visit.score >= best else (best, failures + 1)
            if failures == self.patience:
                return

    def _arrange(self, prefixes: list[Subset]) -> Iterable[Subset]:
        return prefixes

    def _cost(self, n_free: int, n_wanted: int, up_to: bool) -> int:
        return n_wanted


class PruningSelector(GrowingSelector):
    """Starts from the k columns most correlated with the target and removes the weakest until the score falls.

    References
    ----------
    Guyon and Elisseeff (2003). An introduction to variable and feature selection. JMLR 3.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> PruningSelector(k=3, random_state=0).fit(*load_iris(return_X_y=True)).path_[0].columns
    (2, 3, 0)
    """

    def _arrange(self, prefixes: list[Subset]) -> Iterable[Subset]:
        return reversed(prefixes)


def _prefixes(walk: Walk, scores: np.ndarray) -> list[Subset]:
    """Ever longer subsets, up to k columns, that take the free columns from the highest of their `scores` down."""
    order = walk.kept + tuple(walk.free[place] for place in np.argsort(-scores, kind="stable"))
    return [order[:size] for size in range(len(walk.kept) + 1, walk.problem.k + 1)]
