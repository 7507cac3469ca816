"""Any selector, run on many resamples, with the columns ranked by how often it chooses them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from nanselect.selectors.base import Selector
from nanselect.selectors.options import check_running, progress_bar, whole_number
from nanselect.selectors.problem import Problem, Ranking
from nanselect.selectors.wrapping import UsesSelector
from nanselect.stats.folds import make_folds

PARTS = 3  # a resample leaves out one of them


class BaggedSelector(UsesSelector):
    """Runs a selector on resamples of the rows, and takes the columns that it chooses most often.

    A resample is two thirds of the rows, in whole groups and without repeats, which would otherwise sit on both
    sides of a search's folds. Gaps are left to the selector; one that refuses them gets the resample's means.

    Parameters
    ----------
    selector : name, nanselect selector or scikit-learn selector
        It chooses k columns from each resample, unless it has a number of its own.
    n_resamples : int
        How many times to run it.
    n_jobs : int, optional
        How many resamples to run at once; -1 uses every core.
    progress : "auto" or bool
        "auto" shows a bar once a fit has run for some seconds.

    Attributes
    ----------
    frequencies_ : ndarray of shape (n_features_in_,)
        The share of resamples in which each column was chosen; also `scores_`.

    References
    ----------
    Meinshausen and Buhlmann (2010). Stability selection. JRSS B 72.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> BaggedSelector(k=2, selector="anova", random_state=0).fit(*load_iris(return_X_y=True)).frequencies_
    array([0., 0., 1., 1.])
    """

    selector: Any = "cmim"
    n_resamples: int = 21
    n_jobs: int | None = None
    progress: bool | str = "auto"

    def _check_options(self) -> None:
        super()._check_options()
        whole_number("n_resamples", self.n_resamples)
        check_running(self.progress, self.n_jobs)

    def _rank(self, problem: Problem) -> Ranking:
        inner = self._quiet_inner(problem.seed)
        jobs = (delayed(_vote)(inner, resample) for resample in islice(_resamples(problem), self.n_resamples))
        votes, places = np.zeros((2, problem.columns.n_columns))
        with progress_bar(self.progress, type(self).__name__, "resample") as bar:
            bar.total = self.n_resamples
            for order, size in Parallel(self.n_jobs, return_as="generator")(jobs):
                votes[order[:size]] += 1
                places[order] += np.log1p(np.arange(len(order)))  # so that one bad showing does not undo the rest
                bar.update()
        order = Ranking(votes, np.lexsort((places, -votes))).full_order(problem.kept)
        order[: problem.k] = sorted(order[: problem.k], key=places.__getitem__)
        frequencies = votes / self.n_resamples
        return Ranking(frequencies, order, per_column={"frequencies_": frequencies})


def _resamples(problem: Problem) -> Iterator[Problem]:
    rng = np.random.default_rng(problem.seed)
    while True:
        seed = int(rng.integers(2**31))
        for rows, _ in make_folds(len(problem.y), PARTS, seed, classes=problem.target.strata(), groups=problem.groups):
            # Without the only row of a class there may be nothing left to predict.
            usable = problem.target.take(rows).varies()
            yield replace(problem.rows(rows) if usable and len(rows) > 1 else problem, seed=int(rng.integers(2**31)))


def _vote(selector: Selector, problem: Problem) -> tuple[np.ndarray, int]:
    """All columns, best first, and how many of them the selector chooses."""
    if isinstance(selector.k, Integral):
        problem = replace(problem, k=int(np.clip(selector.k, len(problem.kept) + 1, problem.columns.n_columns)))
    ranking = selector._rank_given_kept(problem)
    return ranking.full_order(problem.kept), problem.k if ranking.size is None else ranking.size
