import numpy as np
import pytest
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


def test_the_rare_class_may_be_the_first():
    truth, margin = np.array([0, 1, 1, 1, 0, 1]), np.array([-2.0, 1, -1, 3, 0.5, 2])
    score = Metric("average_precision", 2, 0).score(truth, margin, Weighting.pooled(6))
    assert score == pytest.approx(metrics.average_precision_score(truth == 0, -margin))
