import numpy as np
import pandas as pd
import pytest
from scipy import signal
from sklearn.ensemble import RandomForestRegressor

from nanselect import make_selector


def chosen(X, y, **rows):
    return make_selector("boruta", random_state=0).fit(X, y, **rows).get_support(indices=True).tolist()


@pytest.mark.parametrize("kind", ["quantity", "classes", "survival"])
def test_every_relevant_column_is_chosen_by_value_level_or_absence(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 20))
    X[:, 1] = X[:, 0] + X[:, 1] / 2  # redundant, but relevant
    frame = pd.DataFrame(np.where(rng.random(X.shape) < 0.2, np.nan, X))
    frame[2], frame[19] = rng.choice(list("abcdef"), (2, 600))
    y = (X[:, 0] + 2 * frame[2].isin(["b", "e"]) + 2 * frame[3].isna()).to_numpy() + rng.normal(size=600) / 2
    if kind == "survival":
        y = np.rec.fromarrays([rng.random(600) < 0.8, rng.exponential(np.exp(-y))], names="event,time")
    assert chosen(frame, y > 1 if kind == "classes" else y) == [0, 1, 2, 3]


def test_importances_are_those_of_scikit_learns_forest():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 8))
    y = X[:, :4] @ [2, 1.5, 1, 1] + rng.normal(size=500)
    scores = make_selector("boruta", n_estimators=500, max_iter=1, random_state=0).fit(X, y).scores_
    forest = RandomForestRegressor(150, max_depth=5, max_features="sqrt", random_state=0)
    expected = forest.fit(np.c_[X, rng.permuted(X, axis=0)], y).feature_importances_[:8]
    np.testing.assert_allclose(scores, expected, atol=0.035)


@pytest.mark.parametrize("structure", ["groups", "time"])
def test_shadows_share_the_dependence_between_rows(structure):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(400, 31))
    codes = np.arange(400) // 10 if structure == "groups" else np.arange(400)
    if structure == "groups":
        noise += 3 * rng.normal(size=(40, 31))[codes]
    else:
        noise = signal.lfilter([1], [1, -0.95], noise, axis=0)
    assert len(chosen(noise[:, 1:], noise[:, 0])) > 10
    assert len(chosen(noise[:, 1:], noise[:, 0], **{structure: codes})) <= 3
