"""What binned columns say about the target and about each other."""

from collections.abc import Callable

import numpy as np

from nanselect.selectors.problem import Problem
from nanselect.stats.binning import Binned
from nanselect.stats.information import dependence

# Per column: mutual information times the rows counted, and its degrees of freedom. A gap adds to neither.
Dependence = np.ndarray
Measure = Callable[[np.ndarray], tuple[np.ndarray, ...]]


class Counts:
    """Measures of every column F against the target C and one other column S, from one pass of the counting kernel."""

    def __init__(self, problem: Problem, binned: Binned) -> None:
        self.binned = binned
        self.weights = problem.repeats_if_weighted
        self.total = problem.repeats.sum()
        self.labels, self.n_labels = problem.labels

    def with_target(self, measure: Measure) -> np.ndarray:
        """Apply `measure` to counts by (C, F's bin, F)."""
        tables = self.binned.count(self.labels, self.n_labels, self.weights)
        return np.hstack([measure(table[:, 1:]) for table in tables])

    def with_both(self, other: int, measure: Measure) -> np.ndarray:
        """Apply `measure` to counts by (S's code, C, F's code, F). Both codes start with the gap."""
        codes = self.binned.column(other)
        n_codes = int(codes.max()) + 1
        tables = self.binned.count(codes * self.n_labels + self.labels, n_codes * self.n_labels, self.weights)
        return np.hstack([measure(table.reshape(n_codes, self.n_labels, *table.shape[1:])) for table in tables])

    def relevance(self) -> Dependence:
        """I(F; C)."""
        return self.with_target(dependence)

    def relevance_given(self, other: int) -> Dependence:
        """I(F; C | S). Where S has a gap it says nothing, so there F has all its relevance."""
        return self.with_both(other, lambda table: conditional(table[:, :, 1:]))


def redundancy(binned: Binned, other: int, weights: np.ndarray | None) -> Dependence:
    """I(F; S), on the rows that have both. It needs no target."""
    codes = binned.column(other)
    return np.hstack([dependence(table[1:, 1:]) for table in binned.count(codes, int(codes.max()) + 1, weights)])


def conditional(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The dependence of the second and third axes, given the first."""
    information, freedom = dependence(np.moveaxis(table, 0, 2))
    return information.sum(axis=0), freedom.sum(axis=0)


def default_bins(problem: Problem) -> int:
    """As many as leave a few rows in each cell of a table of two columns and the target."""
    return int(np.clip(np.sqrt(problem.repeats.sum() / 5 / problem.labels[1]), 3, 8))
