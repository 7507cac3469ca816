"""Which rows to use, for methods whose cost grows with the square of the rows or that know no weights."""

import numpy as np

from nanselect.selectors.problem import Problem

MAX_MEAN_REPEATS = 10


def sample_rows(problem: Problem, most: int) -> np.ndarray:
    """All rows, or a seeded sample of `most` that keeps the classes' shares and loses no class."""
    if len(problem.y) <= most:
        return np.arange(len(problem.y))
    classes = problem.y if problem.task == "classification" else np.zeros(len(problem.y), dtype=int)
    order = np.lexsort((np.random.default_rng(problem.seed).random(len(classes)), classes))
    ordered = classes[order]
    place_in_class = np.arange(len(order)) - np.searchsorted(ordered, ordered)
    return np.sort(order[np.argsort(place_in_class / np.bincount(classes)[ordered], kind="stable")[:most]])


def repeat_by_weight(problem: Problem, rows: np.ndarray) -> np.ndarray:
    """Each of `rows` as often as its weight, if the weights are small whole numbers; otherwise once."""
    weights = problem.weights
    if weights is None or (weights % 1).any() or weights.mean() > MAX_MEAN_REPEATS:
        return rows
    return np.repeat(rows, weights[rows].astype(int))
