from itertools import permutations

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn import metrics

from nanselect.evaluation.metrics import Metric, Weighting

PEERS = {
    "accuracy": (3, metrics.accuracy_score),
    "balanced_accuracy": (3, metrics.balanced_accuracy_score),
    "average_precision": (2, metrics.average_precision_score),
    "roc_auc": (2, metrics.roc_auc_score),
    "r2": (0, metrics.r2_score),
}


@pytest.mark.parametrize("name", PEERS)
@pytest.mark.parametrize("seed", range(3))
def test_each_weighting_scores_as_scikit_learn_does(name, seed):
    rng, (n_classes, peer) = np.random.default_rng(seed), PEERS[name]
    truth = rng.integers(n_classes, size=300) if n_classes else 1e6 + rng.normal(size=300)
    predicted = (truth + rng.normal(size=300)).round(1)  # rounded, so that scores tie
    predicted = predicted.round().clip(0, 2) if n_classes == 3 else predicted
    weighting = Weighting(rng.integers(20, size=300), rng.integers(3, size=(4, 20)).astype(float))
    expected = [peer(truth, predicted, sample_weight=weights[weighting.units]) for weights in weighting.weights]
    np.testing.assert_allclose(Metric(name, n_classes, 1).score(truth, predicted, weighting), expected)


def test_rank_correlation_is_spearmans_and_a_constant_guess_scores_0():
    rng, metric, pooled = np.random.default_rng(0), Metric("rank_correlation", 0, 0), Weighting.pooled(200)
    truth = rng.poisson(3, size=200).astype(float)
    predicted = (truth + 2 * rng.normal(size=200)).round()
    assert metric.score(truth, predicted, pooled) == pytest.approx(spearmanr(truth, predicted).statistic)
    assert metric.score(truth, np.ones(200), pooled) == 0


def test_the_rare_class_may_be_the_first():
    truth, margin = np.array([0, 1, 1, 1, 0, 1]), np.array([-2.0, 1, -1, 3, 0.5, 2])
    score = Metric("average_precision", 2, 0).score(truth, margin, Weighting.pooled(6))
    assert score == pytest.approx(metrics.average_precision_score(truth == 0, -margin))


def test_random_orders_of_a_few_rows_average_chance_once_luck_is_removed():
    truth, metric = np.array([1, 0, 1, 0, 0, 0, 0]), Metric("average_precision", 2, 1)
    pooled = Weighting.pooled(7)
    scores = np.array([metric.score(truth, np.array(order), pooled) for order in permutations(range(7))]).T
    assert scores.mean() > 2 / 7 + 0.15
    assert metric.without_luck(scores.mean(keepdims=True), truth, pooled) == pytest.approx(2 / 7)
    assert metric.without_luck(np.ones((1, 1)), truth, pooled) == 1
