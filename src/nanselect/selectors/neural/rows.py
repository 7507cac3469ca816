"""Which rows a fit uses, and how much each counts."""

import numpy as np
from scipy.cluster.vq import vq

from nanselect.selectors.problem import Problem
from nanselect.stats.rows import group_sums, sample_rows
from nanselect.targets.kinds import Classes
from nanselect.targets.survival import Survival

MAX_ROWS = 100_000  # more would cost memory and add little
MAX_CLUSTERS = 16
ROWS_PER_CLUSTER = 10
CLUSTERING_ROUNDS = 5
THIN_CLASS = 3  # a class of this many rows gets half a large one's attention: one row must not steer the choice


def limit_rows(problem: Problem) -> Problem:
    """At most `MAX_ROWS` random rows. Small classes keep all of theirs."""
    if len(problem.y) <= MAX_ROWS:
        return problem
    strata = problem.y if problem.n_classes else np.zeros(len(problem.y), dtype=int)
    return problem.rows(sample_rows(strata, MAX_ROWS, problem.seed, balance=True))


def row_weights(problem: Problem) -> np.ndarray:
    """The sample weights, with a subject's rows sharing one vote, scaled to sum to the effective number of rows."""
    weights = np.ones(len(problem.y)) if problem.weights is None else problem.weights / problem.weights.max()
    if problem.groups is not None:
        weights = weights / np.bincount(problem.groups)[problem.groups]
    return weights * weights.sum() / (weights**2).sum()


def effective_rows(problem: Problem, weights: np.ndarray) -> float:
    """How many ordinary rows would say as much. A rare class is known only from its rows, and a hazard from events."""
    if isinstance(target := problem.target, Survival):
        return max(1.0, float(weights @ target.event))
    if problem.n_classes < 2:
        return float(weights.sum())
    shares = np.bincount(problem.y, weights) / weights.sum()
    return max(1.0, float(weights.sum() * (1 - shares @ shares) / (1 - 1 / len(shares))))


def balance_classes(problem: Problem, weights: np.ndarray) -> np.ndarray:
    """Each row's share of training, summing to 1, with about as much for every class."""
    if problem.n_classes:
        sizes = np.bincount(problem.y)
        weights = weights * (sizes / (sizes + THIN_CLASS) / np.bincount(problem.y, weights))[problem.y]
    return weights / weights.sum()


def clusters(values: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> Classes:
    """Rough k-means clusters of the rows. With no target, a column alone is judged by how well it tells them apart."""
    values = np.nan_to_num(values)
    labels = rng.integers(np.clip(len(values) // ROWS_PER_CLUSTER, 2, MAX_CLUSTERS), size=len(values))
    for _ in range(CLUSTERING_ROUNDS):
        labels = vq(values, means_by_label(values, labels, weights), check_finite=False)[0]
    return Classes(labels)


def means_by_label(values: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean of the rows of `values` that have each label, in order of label."""
    codes = np.unique(labels, return_inverse=True)[1]
    shares = weights / np.bincount(codes, weights)[codes]
    return group_sums(values, codes, shares.astype(np.float32))
