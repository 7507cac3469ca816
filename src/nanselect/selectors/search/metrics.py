"""scikit-learn's common metrics, computed for a batch of subsets at once.

Each takes outputs by (subset, row, output), the rows' targets and their weights, and gives a score per subset.
"""

from collections.abc import Callable

import numpy as np

BatchMetric = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def accuracy(outputs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (_predicted(outputs) == y) @ weights / weights.sum()


def balanced_accuracy(outputs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    members = (y[:, None] == np.unique(y)) * weights[:, None]
    return ((_predicted(outputs) == y) @ members / members.sum(axis=0)).mean(axis=1)


def f1_macro(outputs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    classes = np.arange(outputs.shape[2])[:, None]
    claimed = _predicted(outputs)[:, None] == classes
    actual = y == classes
    mentions = claimed @ weights + actual @ weights
    return (2 * (claimed & actual) @ weights / np.where(mentions, mentions, 1)).sum(axis=1) / (mentions > 0).sum(axis=1)


def roc_auc(outputs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For two classes: the share of (negative, positive) pairs in the right order, a tie counting half."""
    areas = np.zeros(len(outputs))
    for ties_low in (1, -1):
        order = np.argsort(ties_low * y, kind="stable")
        order = order[np.argsort(outputs[:, order, 1], axis=1, kind="stable")]
        areas += (np.cumsum((weights * (y == 0))[order], axis=1) * (weights * y)[order]).sum(axis=1) / 2
    return areas / ((weights @ y) * (weights @ (1 - y)) or np.nan)


def neg_brier_score(outputs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    errors = np.einsum("src,src->sr", outputs, outputs) - 2 * outputs[:, np.arange(len(y)), y] + 1
    return -errors @ weights / weights.sum() / (2 if outputs.shape[2] == 2 else 1)


def neg_mean_squared_error(outputs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return -((outputs[..., 0] - y) ** 2) @ weights / weights.sum()


def neg_root_mean_squared_error(outputs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return -np.sqrt(-neg_mean_squared_error(outputs, y, weights))


def neg_mean_absolute_error(outputs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return -np.abs(outputs[..., 0] - y) @ weights / weights.sum()


def r2(outputs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    error = -neg_mean_squared_error(outputs, y, weights)
    if np.ptp(y) == 0:
        return np.where(len(y) > 1, error == 0, np.nan)
    return 1 - error / np.cov(y, aweights=weights, bias=True)


def batch_metric(scoring: object, n_classes: int, has_probabilities: bool) -> BatchMetric | None:
    """The metric that `scoring` names, if it is here. None names an estimator's own: accuracy or R-squared."""
    offered: list[BatchMetric] = [r2, neg_mean_squared_error, neg_root_mean_squared_error, neg_mean_absolute_error]
    if n_classes:
        offered = [accuracy, balanced_accuracy, f1_macro]
        offered += [roc_auc] * (n_classes == 2) + [neg_brier_score] * has_probabilities
    return next((metric for metric in offered if scoring in (None, metric.__name__)), None)


def _predicted(outputs: np.ndarray) -> np.ndarray:
    return outputs[..., 1] > outputs[..., 0] if outputs.shape[2] == 2 else outputs.argmax(axis=2)
