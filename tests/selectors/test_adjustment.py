"""Columns are ranked by what they add to the kept ones."""

import numpy as np
import pandas as pd
import pytest

from nanselect import make_selector
from nanselect.selectors.adjustment import _residuals_on_observed
from nanselect.targets.survival import encode_survival

N_ROWS = 500
REAL = ["x0", "x1"]
ONE_OF_EACH_FAMILY = ["anova", "mutual_info", "relieff", "cmim", "info_supervised", "lasso", "xgboost", "imputed"]


def confounded(known, effect, task):
    """x0 and x1 add to `effect`. x2 to x5 only repeat it, more strongly: as numbers, as a flag and as text."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N_ROWS, 10))
    risk = 1.5 * effect + X[:, :2].sum(axis=1)
    X[:, 2:6] += 2 * effect[:, None]
    X[:, 4] = X[:, 4] > 0
    X[rng.random(X.shape) < 0.1] = np.nan
    frame = pd.DataFrame(X).add_prefix("x").assign(x5=np.where(X[:, 5] > 0, "high", "low"), known=known)
    if task == "survival":
        event, censoring = rng.exponential(np.exp(-risk)), rng.exponential(3, N_ROWS)
        return frame, encode_survival(event < censoring, np.minimum(event, censoring)).target.values
    noisy = risk + rng.logistic(size=N_ROWS)
    return frame, noisy > 0 if task == "classification" else noisy


def by_site(task, labels=("a", "b", "c", "d")):
    site = np.random.default_rng(1).integers(4, size=N_ROWS)
    return confounded(np.array(labels)[site], np.array([-1.2, 1.2, -0.6, 0.6])[site], task)


def by_time(task):
    time = np.linspace(0, 1, N_ROWS)
    return confounded(50_000 + 900 * time, 3 * time - 1.5 + np.sin(9 * time), task)


def chosen(name, frame, y, **options):
    return make_selector(name, random_state=0, **options).fit(frame, y).get_feature_names_out().tolist()


@pytest.mark.parametrize("task", ["classification", "regression", "survival"])
@pytest.mark.parametrize("table", [by_site, by_time])
@pytest.mark.parametrize("name", ONE_OF_EACH_FAMILY)
def test_markers_of_a_kept_column_lose_to_those_that_add(name, table, task):
    assert chosen(name, *table(task), k=3, keep="known") == [*REAL, "known"]


@pytest.mark.parametrize("table", [by_site, by_time])
def test_the_same_markers_win_when_nothing_is_kept(table):
    frame, y = table("classification")
    assert not set(chosen("anova", frame.drop(columns="known"), y, k=2)) & set(REAL)


@pytest.mark.parametrize("name", ["anova", "growing", "bagged"])
def test_sites_may_be_numbered(name):
    assert chosen(name, *by_site("classification", labels=(1, 2, 3, 4)), k=3, keep="known") == [*REAL, "known"]


def test_a_label_from_the_site_alone_favours_none_of_its_markers():
    rng = np.random.default_rng(0)
    site = rng.integers(6, size=300)
    X = rng.normal(size=(300, 200))
    X[:, :100] += rng.normal(size=(6, 100))[site]
    selector = make_selector("anova", k=21, keep=200).fit(np.c_[X, site], site % 2)
    assert selector.get_support()[:100].sum() <= 14


def test_a_copy_of_a_kept_column_adds_nothing():
    frame, y = by_time("regression")
    selector = make_selector("anova", k=2, keep="x0").fit(frame.assign(copy=3 * frame["x0"]), y)
    assert selector.scores_[-1] < 0.1


def test_residuals_are_those_of_least_squares_on_each_columns_own_rows():
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(rng.normal(size=(80, 5)))[0]
    observed = rng.random((80, 4)) < [1, 0.8, 0.5, 0.2]
    values = rng.normal(size=(80, 4)) * observed
    found = _residuals_on_observed(basis, values, observed)
    for column, seen, residuals in zip(values.T, observed.T, found.T, strict=True):
        fitted = basis @ np.linalg.lstsq(basis[seen], column[seen])[0]
        np.testing.assert_allclose(residuals, (column - fitted) * seen, atol=1e-6)
