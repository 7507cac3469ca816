"""Information, in nats, from tables of counts."""

import numpy as np

from nanselect.preprocessing.columns import Columns
from nanselect.selectors.information.binning import Binned
from nanselect.selectors.problem import Problem

MAX_TARGET_BINS = 8


def target_labels(problem: Problem) -> tuple[np.ndarray, int]:
    """Each row's class, or the quantile bin of a numeric target, and how many of these there are."""
    if problem.task != "regression":
        return problem.y.astype(np.intp), max(problem.n_classes, 1)
    n_bins = int(np.clip(np.cbrt(problem.repeats.sum()) / 1.5, 2, MAX_TARGET_BINS))
    target = Columns(problem.y[:, None], np.zeros(1, dtype=int))
    return Binned.by_quantile(target, n_bins, repeats_if_weighted(problem)).column(0) - 1, n_bins


def repeats_if_weighted(problem: Problem) -> np.ndarray | None:
    """Counting is much faster without weights."""
    return None if problem.weights is None else problem.repeats


def count_log_count(counts: np.ndarray) -> np.ndarray:
    return counts * np.log(np.maximum(counts, np.finfo(float).tiny))


def dependence(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mutual information between the first two axes times the rows counted, and its degrees of freedom.

    Between independent variables the first averages half the second.
    """
    first, second = table.sum(axis=1), table.sum(axis=0)
    joint = count_log_count(table).sum(axis=(0, 1)) + count_log_count(first.sum(axis=0))
    information = joint - count_log_count(first).sum(axis=0) - count_log_count(second).sum(axis=0)
    first_freedom, second_freedom = (np.maximum((margin > 0).sum(axis=0) - 1, 0) for margin in (first, second))
    return information, first_freedom * second_freedom


def entropy(counts: np.ndarray) -> np.ndarray:
    """Entropy along the first axis times the rows counted."""
    return count_log_count(counts.sum(axis=0)) - count_log_count(counts).sum(axis=0)


def beyond_chance(information: np.ndarray, freedom: np.ndarray, deviations: float = 0) -> np.ndarray:
    """What is left of a `dependence` after the mean of chance, and some standard deviations of it."""
    return information - freedom / 2 - deviations * np.sqrt(freedom / 2)
