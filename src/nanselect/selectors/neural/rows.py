"""Which rows a network trains on, how much each counts, and what they should predict."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.cluster.vq import vq

from nanselect.selectors.problem import Problem
from nanselect.stats.extremes import without_extremes

MAX_ROWS = 100_000  # training sees about a million rows in all, so more would cost memory and add little
TARGET_BINS = 4
MAX_CLUSTERS, ROWS_PER_CLUSTER, CLUSTERING_ROUNDS = 16, 10, 5
TARGET_CLIP = 5.0
THIN_CLASS = 3  # a class of this many rows gets half a large one's attention: one row must not steer the choice


@dataclass(frozen=True)
class Outcome:
    """The target in the two forms that the tests of single columns need."""

    classes: np.ndarray  # codes from 0: the class, a quantile of a number, or a cluster of rows
    signal: np.ndarray  # (rows, outputs), centred; a chance correlation with it is chi-squared
    freedom: int  # the degrees of freedom of that chi-squared
    weights: np.ndarray  # they sum to the number of equally weighted rows that would say as much

    @classmethod
    def of_classes(cls, labels: np.ndarray, weights: np.ndarray) -> "Outcome":
        classes = np.unique(labels, return_inverse=True)[1]
        shares = np.bincount(classes, weights) / weights.sum()
        signal = (classes[:, None] == np.arange(len(shares))) / np.sqrt(shares) - np.sqrt(shares)
        return cls(classes, signal.astype(np.float32), len(shares) - 1, weights)

    @classmethod
    def of_numbers(cls, values: np.ndarray, weights: np.ndarray) -> "Outcome":
        tame = without_extremes(values)
        centred = tame - np.average(tame, weights=weights)
        spread = np.sqrt(np.average(centred**2, weights=weights)) or 1.0
        signal = (centred / spread).clip(-TARGET_CLIP, TARGET_CLIP)[:, None].astype(np.float32)
        ordered = np.sort(values)
        mid_ranks = (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) // 2
        return cls(np.unique(mid_ranks * TARGET_BINS // len(values), return_inverse=True)[1], signal, 1, weights)

    @classmethod
    def of_clusters(cls, values: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> "Outcome":
        """With no target, a column alone is judged by how well it tells rough k-means clusters of rows apart."""
        values = np.nan_to_num(values)
        labels = rng.integers(np.clip(len(values) // ROWS_PER_CLUSTER, 2, MAX_CLUSTERS), size=len(values))
        for _ in range(CLUSTERING_ROUNDS):
            labels = vq(values, means_by_label(values, labels, weights), check_finite=False)[0]
        return cls.of_classes(labels, weights)

    def design_effect(self, groups: np.ndarray | None) -> float:
        """How many times a chi-squared can overstate its case, because a subject's rows share their target."""
        if groups is None:
            return 1.0
        totals = np.bincount(np.unique(groups, return_inverse=True)[1], self.weights)
        sums = means_by_label(self.signal, groups, self.weights) * totals[:, None]
        return max(1.0, float((sums**2).sum() / totals.sum() / max(self.freedom, 1)))

    def totals(self, indicators: np.ndarray | sparse.sparray) -> np.ndarray:
        """The weight in each class of the rows marked in `indicators`: (columns, rows) gives (columns, classes)."""
        return indicators @ self._by_class

    @cached_property
    def _by_class(self) -> np.ndarray:
        members = self.classes[:, None] == np.arange(self.classes.max() + 1)
        return (members * self.weights[:, None]).astype(np.float32)


def limit_rows(problem: Problem, rng: np.random.Generator) -> Problem:
    """At most about `MAX_ROWS` random rows. Small classes keep all of theirs."""
    if len(problem.y) <= MAX_ROWS:
        return problem
    sizes = np.bincount(problem.y)[problem.y] if problem.n_classes else len(problem.y)
    chance = MAX_ROWS / max(problem.n_classes, 1) / sizes
    return problem.rows(np.flatnonzero(rng.random(len(problem.y)) < chance))


def row_weights(problem: Problem) -> np.ndarray:
    """The sample weights, with a subject's rows sharing one vote, scaled to sum to the effective number of rows."""
    weights = np.ones(len(problem.y)) if problem.weights is None else problem.weights / problem.weights.max()
    if problem.groups is not None:
        weights = weights / np.bincount(problem.groups)[problem.groups]
    return weights * weights.sum() / (weights**2).sum()


def effective_rows(problem: Problem, weights: np.ndarray) -> float:
    """How many rows of equally common classes would say as much. A rare class is known only from its own rows."""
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


def means_by_label(values: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean of the rows of `values` that have each label, in order of label."""
    codes = np.unique(labels, return_inverse=True)[1]
    shares = (weights / np.bincount(codes, weights)[codes]).astype(np.float32)
    return sparse.csr_array((shares, (codes, np.arange(len(codes))))) @ values
