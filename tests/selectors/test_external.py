"""scikit-learn's selectors through the registry."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import (
    RFE,
    SelectFdr,
    SelectFromModel,
    SelectKBest,
    SequentialFeatureSelector,
    f_classif,
    f_regression,
)
from sklearn.linear_model import Lasso, LinearRegression, Ridge

from nanselect import InputError, make_selector
from nanselect.selectors.filters.linear import AnovaSelector

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 8))
Y = 2 * X[:, 5] + X[:, 2] + 0.5 * rng.normal(size=200)


@pytest.mark.parametrize(("y", "test"), [(Y > 0, f_classif), (Y, f_regression)])
def test_a_dotted_path_gives_scikit_learns_scores(y, test):
    selector = make_selector("sklearn.feature_selection.SelectKBest", k=3).fit(X, y)
    np.testing.assert_allclose(selector.scores_, test(X, y)[0])
    assert selector.get_support().tolist() == SelectKBest(test, k=3).fit(X, y).get_support().tolist()


@pytest.mark.parametrize(
    "method", [RFE(Ridge()), SelectFromModel(Lasso(0.1)), SequentialFeatureSelector(LinearRegression(), cv=2)]
)
def test_an_object_gets_a_raw_frame_and_is_left_unfitted(method):
    frame = pd.DataFrame(np.where(rng.random(X.shape) < 0.1, np.nan, X)).add_prefix("x").assign(text=["a", "b"] * 100)
    selector = make_selector(method, k=2).fit(frame, Y)
    assert selector.get_feature_names_out().tolist() == ["x2", "x5"]
    assert selector.ranking_.argmin() == 5
    assert not hasattr(method, "n_features_in_")


def test_a_selector_that_stops_by_itself_keeps_its_size():
    assert make_selector(SelectFdr(alpha=0.001)).fit(X, Y).get_support(indices=True).tolist() == [2, 5]
    assert make_selector(SelectKBest(k=3), k=5).fit(X, Y).k_ == 3


def test_options_reach_the_constructor_and_may_be_dotted_paths():
    selector = make_selector("sklearn.feature_selection.RFE", estimator="sklearn.linear_model.Ridge", step=2, k=1)
    assert selector.fit(X, Y).get_support(indices=True).tolist() == [5]
    assert selector.selector.step == 2


def test_one_of_our_own_is_not_wrapped():
    assert isinstance(make_selector(f"{AnovaSelector.__module__}.AnovaSelector"), AnovaSelector)
    assert make_selector(AnovaSelector(k=4), keep=0).get_params() == AnovaSelector(k=4, keep=0).get_params()


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("sklearn.linear_model.Ridge", {}, "is not a selector"),
        ("sklearn.feature_selection.RFE", {}, "needs more options.*estimator"),
        ("sklearn.feature_selection.SelectFdr", {"alfa": 0.1}, "Did you mean 'alpha'"),
        ("sklearn.nowhere.Thing", {}, "cannot be imported"),
    ],
)
def test_mistakes_are_named(method, options, message):
    with pytest.raises(InputError, match=message):
        make_selector(method, **options)
