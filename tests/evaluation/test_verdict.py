"""What a whole study says, on tables where the truth is planted."""

import numpy as np
import pandas as pd
import pytest

from nanselect import run_study

QUICK = {
    "selectors": "anova",
    "classifiers": "logistic_regression",
    "sizes": "1;2;5",
    "missing_rates": 0,
    "n_jobs": 1,
    "progress": False,
}


def study(values, y, columns=None, **parameters):
    frame = pd.DataFrame(values).add_prefix("x").assign(y=y, **columns or {})
    return run_study(frame, "y", **QUICK | parameters).summary


def test_a_plain_signal_in_thirty_rows_is_called_real_and_noise_is_not():
    real = noise = 0
    for seed in range(12):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=(30, 10))
        real += study(values, values[:, 0] + rng.normal(size=30))["beats_chance"]
        noise += study(values, rng.normal(size=30))["beats_chance"]
    assert real >= 10
    assert noise <= 1


def test_under_a_trend_columns_are_scored_against_the_trend_alone():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(400, 8))
    y = np.arange(400) / 40 + 2 * values[:, 0] + 2 * values[:, 1] + rng.normal(size=400)
    summary = study(values, y, {"d": pd.date_range("2020", periods=400)})
    assert (set(summary["selected"]), summary["beats_chance"]) == ({"x0", "x1"}, True)
    assert 0.2 < summary["chance"] < 0.6 < 0.9 < summary["score"]
    assert "in later rows" in summary["headline"] and "the trend alone gives" in summary["headline"]


@pytest.mark.parametrize("seed", range(4))
def test_drifting_columns_do_not_beat_chance_on_a_random_walk(seed):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=240).cumsum()
    summary = study(rng.normal(size=(240, 6)).cumsum(axis=0), y, time="rows", classifiers="random_forest")
    assert not summary["beats_chance"]
    means = np.concatenate([np.full(40, y[:start].mean()) for start in range(40, 240, 40)])
    assert summary["chance"] == pytest.approx(1 - np.mean((means - y[40:]) ** 2) / y[40:].var())


def test_markers_of_the_site_add_nothing_to_the_site_and_a_real_one_does():
    claims = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        site = rng.integers(3, size=200)
        values = rng.normal(size=(200, 10)) + site[:, None]
        sites = {"site": np.array(["north", "east", "west"])[site]}
        summary = study(values, site + rng.normal(size=200), sites, adjust="site")
        claims += summary["gain_interval"][0] > 0
    assert claims <= 1
    assert "no gain from the others is shown" in summary["headline"]
    summary = study(values, values[:, 4] + 0.5 * rng.normal(size=200), sites, adjust="site")
    assert summary["selected"] == ["x4"]
    assert summary["gain_interval"][0] > 0
    assert summary["gain"] == pytest.approx(summary["score"] - summary["baseline"])


def test_each_of_a_few_sites_gets_its_own_score():
    rng = np.random.default_rng(0)
    site = np.arange(300) % 5
    values = rng.normal(size=(300, 5))
    y = np.where(site == 3, rng.normal(size=300), values[:, 0]) > 0
    summary = study(values, y, {"site": [f"s{code}" for code in site]}, groups="site")
    scores = {each["group"]: each["score"] for each in summary["per_group"]}
    assert scores.pop("s3") < 0.65 < 0.9 < min(scores.values())
    assert any("The folds disagree widely" in warning for warning in summary["warnings"])


def test_a_nearly_perfect_score_from_a_few_columns_gets_a_caution():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 6))
    summary = study(values, values[:, 2] + 0.15 * rng.normal(size=200))
    assert summary["determined_by"] == []
    assert "nearly perfect with only 'x2'" in summary["warnings"][0]


def test_a_few_columns_get_no_caution_for_the_score_of_many():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(600, 30))
    summary = study(values, values @ np.r_[5.0, 5, 5, np.full(27, 0.5)], sizes="3;5;30")
    assert summary["score"] > 0.95 > 0.93 > summary["compact"]["score"]
    assert len(summary["compact"]["selected"]) <= 10
    assert not any("nearly perfect" in warning for warning in summary["warnings"])


def test_balanced_accuracy_is_not_passed_off_as_accuracy():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 4))
    y = values[:, 0] + rng.normal(size=200) > 1
    assert "averaged over the classes" in study(values, y)["headline"]
    assert "averaged over the classes" not in study(values, y, metric="accuracy")["headline"]


def test_kept_columns_are_no_agreement_between_halves():
    rng = np.random.default_rng(0)
    summary = study(rng.normal(size=(100, 300)), rng.normal(size=100), keep="x0;x1;x2;x3", k=5, sizes=5)
    assert summary["stability"] == {"shared_by_halves": 0, "by_chance": 1 / 296}


def test_the_remarks_say_what_was_set_aside_and_left_out():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(60, 4))
    y = np.where(np.arange(60) < 3, np.nan, values[:, 0] + rng.normal(size=60))
    remarks = "\n".join(study(values, y, {"tube": [f"t{row}" for row in rng.permutation(60)]})["remarks"])
    assert "Set aside: 'tube'" in remarks and "3 rows with no target" in remarks and "Split: " in remarks
