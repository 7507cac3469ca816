import numpy as np
import pytest
from sklearn.feature_selection import SelectKBest

from nanselect import InputError, make_selector
from nanselect.selectors.base import Selector
from nanselect.selectors.problem import Ranking


def table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 30))
    y = X[:, 3] + X[:, 9] > 0
    return np.where(rng.random(X.shape) < 0.1, np.nan, X), y


@pytest.mark.parametrize("inner", ["anova", "forward", make_selector("lasso"), SelectKBest(k=4)])
def test_planted_columns_are_always_chosen_and_noise_comes_and_goes(inner):
    bagged = make_selector("bagged", k=4, selector=inner, n_resamples=12, random_state=0).fit(*table())
    assert set(np.argsort(bagged.ranking_)[:2]) == {3, 9}
    assert bagged.frequencies_[[3, 9]].tolist() == [1, 1]
    assert bagged.frequencies_.sum() == pytest.approx(4)
    assert np.count_nonzero(bagged.frequencies_) > 4


def test_inner_selector_keeps_its_own_k():
    bagged = make_selector("bagged", k=5, selector=make_selector("anova", k=2), random_state=0).fit(*table())
    assert (bagged.k_, np.flatnonzero(bagged.frequencies_).tolist()) == (5, [3, 9])


def test_resamples_are_whole_groups_without_repeats():
    seen = []

    class Watcher(Selector):
        def _rank(self, problem):
            seen.append(problem.row_origin)
            return Ranking(np.zeros(problem.columns.n_columns))

    make_selector("bagged", k=2, selector=Watcher(), n_resamples=7, random_state=0).fit(*table(), np.arange(150) // 5)
    assert len({tuple(rows) for rows in seen}) == 7
    for rows in seen:
        assert len(set(rows)) == len(rows) == 100
        assert set(np.bincount(rows // 5)) == {0, 5}


def test_serves_the_tasks_of_its_selector():
    X, y = table()
    X[:, 7] *= 10
    assert make_selector("bagged", k=1, selector="variance").fit(X).ranking_[7] == 1
    with pytest.raises(InputError, match="cannot serve regression"):
        make_selector("bagged", k=1, selector="chi2").fit(X, y + np.linspace(0, 1, 150))


def test_parallel_resamples_change_nothing():
    one, two = (make_selector("bagged", k=4, n_jobs=n_jobs, random_state=0).fit(*table()) for n_jobs in (1, 2))
    assert one.ranking_.tolist() == two.ranking_.tolist()
