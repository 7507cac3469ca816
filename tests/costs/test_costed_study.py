import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

from nanselect import InputError, run_study

QUICK = {"selectors": "anova", "classifiers": "logistic_regression", "missing_rates": 0, "n_jobs": 1, "folds": 3}
COSTS = pd.DataFrame(
    [
        ("scan", 100, None, None),
        ("copy_of_scan", 400, None, None),
        ("enzyme", 1, "blood", 20),
        ("salt", 1, "blood", 20),
        ("age", 2, None, None),
        *((f"noise{number}", 0.1, None, None) for number in range(10)),
    ],
    columns=["column", "cost", "panel", "panel_cost"],
)


@pytest.fixture(scope="module")
def clinic():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400, len(COSTS))), columns=COSTS["column"].tolist())
    frame["copy_of_scan"] = frame["scan"] + rng.normal(size=400) / 1000
    risk = 2 * frame["scan"] + frame["enzyme"] + frame["salt"] + rng.normal(size=400)
    return frame.assign(risk=risk)


def study(frame, **parameters):
    return run_study(frame, "risk", progress=False, **{"costs": COSTS} | QUICK | parameters)


def test_a_budget_buys_the_panel_when_the_best_column_is_too_dear(clinic):
    result = study(clinic, budget=22)
    assert set(result.selected) == {"enzyme", "salt"}
    assert (result.summary["cost"], result.summary["budget"]) == (22, 22)
    assert result.ranking["column"][:2].tolist() == result.selected
    expected = cross_val_score(LinearRegression(), clinic[result.selected], clinic["risk"]).mean()
    assert result.score == pytest.approx(expected, abs=0.04)
    scores = result.scores.query("selector == 'anova'")
    assert (scores["cost"] <= scores["budget"]).all()
    assert np.corrcoef(result.predict(clinic[result.selected]), clinic["enzyme"] + clinic["salt"])[0, 1] > 0.9


def test_without_a_budget_the_cheapest_set_that_scores_as_well_is_chosen(clinic):
    summary = study(clinic).summary
    assert {"scan", "enzyme", "salt"} <= set(summary["selected"])
    assert 122 <= summary["cost"] < 125
    assert summary["budget"] is None


def test_kept_columns_are_paid_for_and_k_limits_the_count(clinic):
    result = study(clinic, budget=110, keep="age", k=2)
    assert (result.selected, result.summary["cost"]) == (["age", "scan"], 102)


def test_noise_does_not_beat_chance_though_every_fold_searches(clinic):
    summary = study(clinic.assign(risk=np.random.default_rng(1).normal(size=400)), budget=50).summary
    assert not summary["beats_chance"]
    assert summary["score"] < 0.01


def test_a_budget_needs_costs(clinic):
    with pytest.raises(InputError, match="budget needs costs"):
        study(clinic, costs=None, budget=10)
