"""The grid of held-out predictions, on tables with a planted truth."""

import numpy as np
import pytest

from nanselect.evaluation.design import fit_statistics, split_study
from nanselect.evaluation.experiment import Experiment
from nanselect.evaluation.metrics import Metric
from nanselect.evaluation.predictions import Grid, predict_study
from nanselect.evaluation.rankings import Method, rank_study, subset_sizes
from nanselect.evaluation.study_table import StudyTable
from nanselect.missingness.masks import Scenario
from nanselect.missingness.simulation import make_masks


def run(function, experiment, jobs, label):
    return [function(experiment, *job) for job in jobs]


def make_experiment(X, y, task="regression", rates=(), **others):
    names = np.array([f"x{place}" for place in range(X.shape[1])])
    classes = [str(code) for code in np.unique(y)] if task == "classification" else []
    fields = {"kept": [], "groups": None, "time": None, "held_out": None, "digest": ""} | others
    table = StudyTable(features=X, names=names, task=task, y=y, classes=classes, **fields)
    masks = make_masks(X, list(rates), ["mcar"], 0, table.adjusting)
    return Experiment(table, masks, split_study(table, 3, 10_000, 0), 0)


def predict(experiment, k, models=("logistic_regression",), metric=None):
    table = experiment.table
    rankings = rank_study(experiment, "anova", Method("anova", k, {}), run)
    statistics = fit_statistics(table, experiment.masks, experiment.folds, "standard")
    grid = Grid(subset_sizes(table, k, None), models, Metric.for_table(table, metric))
    return rankings, predict_study(experiment, statistics, [rankings], grid, run)


def test_adjusting_columns_reach_every_model_and_count_toward_no_size():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 6))
    experiment = make_experiment(X, X[:, 4] + X[:, 2], rates=[0.5], kept=[4], adjusting=(4,))
    rankings, predictions = predict(experiment, 1)
    assert rankings.on_all_rows.best(1).tolist() == [2]
    assert not np.isnan(experiment.cells(Scenario("mcar", 0.5), np.arange(600))[:, 4]).any()
    scores = predictions.pooled().set_index(["selector", "missing_rate", "k"])["score"]
    assert scores["anova", 0, 1] > 0.99
    assert scores["baseline", 0, 0] == scores["baseline", 0.5, 0] == pytest.approx(0.5, abs=0.08)


def test_without_columns_the_prediction_is_the_mean_of_the_past():
    y = np.arange(200.0)
    experiment = make_experiment(np.random.default_rng(0).normal(size=(200, 2)), y, time=np.arange(200))
    expected = np.repeat([24.5, 49.5, 74.5], 50)
    np.testing.assert_allclose(predict(experiment, 1)[1].no_columns, expected)


def test_a_holdout_does_not_choose_the_recommended_columns():
    X = np.random.default_rng(0).normal(size=(300, 8))
    held_out = np.arange(300) >= 100
    experiment = make_experiment(X, np.where(held_out, X[:, 7], X[:, 0]), held_out=held_out)
    assert predict(experiment, 1)[0].on_all_rows.best(1).tolist() == [0]
