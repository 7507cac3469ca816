"""Weights as repeated rows, for methods that know no weights."""

import numpy as np

from nanselect.selectors.problem import Problem

MAX_MEAN_REPEATS = 10


def repeat_by_weight(problem: Problem, rows: np.ndarray) -> np.ndarray:
    """Each of `rows` as often as its weight, if the weights are small whole numbers; otherwise once."""
    weights = problem.weights
    if weights is None or (weights % 1).any() or weights.mean() > MAX_MEAN_REPEATS:
        return rows
    return np.repeat(rows, weights[rows].astype(int))
