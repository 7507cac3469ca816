import numpy as np
import pandas as pd
import pytest

from nanselect import run_study

QUICK = {"selectors": "anova", "classifiers": "logistic_regression", "missing_rates": 0, "n_jobs": 1, "folds": 3}


@pytest.fixture
def frame():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(400, 12)), columns=[*"abcdefghijk", "y"])


def ranking_of(frame, **parameters):
    result = run_study(frame, "y", progress=False, fdr=0.02, **QUICK, **parameters)
    return result.ranking.set_index("column")


def confirmed(ranking):
    return sorted(ranking.index[ranking["confirmed"]])


def test_a_run_confirms_a_column_that_its_selector_left_out_and_not_one_that_it_chose(frame):
    frame["c"] = 0.6 * frame["a"] + 0.8 * frame["c"]
    frame["y"] += frame["a"] + frame["b"] ** 2 / 2
    ranking = ranking_of(frame, k=2)
    assert ranking.index[ranking["selected"]].tolist() == ["a", "c"]
    assert confirmed(ranking) == ["a", "b"]
    assert ranking["q_related"]["c"] < 0.001 < 0.5 <= ranking["q_adds"]["c"]


def test_of_two_twins_the_recommended_one_is_confirmed(frame):
    frame["k"] = frame["a"] + frame["k"] / 1000
    frame["y"] += frame["a"]
    for seed in range(3):
        first = ranking_of(frame, k=1, seed=seed).iloc[0]
        assert (first["confirmed"], {first.name, first["look_alikes"]}) == (True, {"a", "k"})


def test_a_holdout_is_no_evidence(frame):
    is_test = np.arange(400) >= 200
    frame["y"] += frame["a"] + 3 * frame["b"] * is_test
    ranking = ranking_of(frame.assign(part=np.where(is_test, "test", "train")), k=1, holdout="part")
    assert confirmed(ranking) == ["a"]
    assert ranking["q_related"]["b"] > 0.01


def test_adjusting_columns_are_allowed_for_and_kept_ones_are_tested(frame):
    frame["c"] += 2 * frame["a"]
    frame["y"] += 2 * frame["a"] + frame["b"] + frame["d"]
    ranking = ranking_of(frame, k=3, adjust="a", keep="b;e")
    assert confirmed(ranking) == ["b", "d"]
    assert ranking.loc["a", ["q_related", "q_adds"]].isna().all()
    assert ranking["signal"]["c"] == "unclear alone"
