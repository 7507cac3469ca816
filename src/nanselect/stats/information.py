"""Information, in nats, from tables of counts."""

import numpy as np

from nanselect.stats.matrices import ratio


def count_log_count(counts: np.ndarray) -> np.ndarray:
    return counts * np.log(np.maximum(counts, np.finfo(float).tiny))


def dependence(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mutual information between the first two axes times the rows counted, and its degrees of freedom.

    Between independent variables the first averages half the second.
    """
    first = table.sum(axis=1)
    second = table.sum(axis=0)
    joint = count_log_count(table).sum(axis=(0, 1)) + count_log_count(first.sum(axis=0))
    information = joint - count_log_count(first).sum(axis=0) - count_log_count(second).sum(axis=0)
    first_freedom, second_freedom = (np.maximum((margin > 0).sum(axis=0) - 1, 0) for margin in (first, second))
    return information, first_freedom * second_freedom


def g_test(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The likelihood-ratio statistic for independence of the first two axes, and its degrees of freedom.

    It has Williams's correction, without which thin cells make the statistic too large.
    """
    information, freedom = dependence(table)
    total = table.sum(axis=(0, 1))
    first, second = (ratio(total, margin).sum(axis=0) - 1 for margin in (table.sum(axis=1), table.sum(axis=0)))
    return np.maximum(2 * information, 0) / (1 + ratio(first * second, 6 * total * freedom)), freedom


def entropy(counts: np.ndarray) -> np.ndarray:
    """Entropy along the first axis times the rows counted."""
    return count_log_count(counts.sum(axis=0)) - count_log_count(counts).sum(axis=0)


def beyond_chance(information: np.ndarray, freedom: np.ndarray, deviations: float = 0) -> np.ndarray:
    """What is left of a `dependence` after the mean of chance, and some standard deviations of it."""
    return information - freedom / 2 - deviations * np.sqrt(freedom / 2)
