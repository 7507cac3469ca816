"""Fitted models as plain arrays, which predict with NumPy alone.

These classes and their fields are the stored format (docs/predicting.md): add to them, but never rename or redefine.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

KERNEL_ROWS = 128  # a block of the kernel then stays in the processor's cache
PATHS_AT_ONCE = 1 << 15  # a few rows go down all trees together, and many rows down one tree at a time
SHARE_FLOOR = 0.01  # added to a share of votes before its logarithm: no vote among 100 trees does not mean impossible


class Predictor(Protocol):
    def outputs(self, values: np.ndarray) -> np.ndarray:
        """From scaled inputs with NaN for a gap: a column for each class, as log-odds or the like, or one column.

        One column is a quantity, a risk, or the margin of the second class over the first.
        """


def gaps_at_zero(values: np.ndarray) -> np.ndarray:
    """For models that cannot take a gap. In a standardised column, 0 is the training mean."""
    return np.where(np.isnan(values), np.float32(0), values)


def log_shares(shares: np.ndarray) -> np.ndarray:
    return np.log(shares + SHARE_FLOOR)


@dataclass(frozen=True)
class Linear:
    kind: ClassVar[str] = "linear"

    weights: np.ndarray  # (inputs, outputs)
    bias: np.ndarray

    def outputs(self, values: np.ndarray) -> np.ndarray:
        return gaps_at_zero(values) @ self.weights + self.bias


@dataclass(frozen=True)
class Network:
    kind: ClassVar[str] = "network"

    hidden_weights: np.ndarray  # (inputs, hidden units)
    telling_gaps: np.ndarray  # the inputs whose absence is an input too
    gap_weights: np.ndarray  # (those inputs, hidden units)
    hidden_bias: np.ndarray
    weights: np.ndarray  # (hidden units, outputs)
    bias: np.ndarray

    def outputs(self, values: np.ndarray) -> np.ndarray:
        hidden = gaps_at_zero(values) @ self.hidden_weights + np.isnan(values[:, self.telling_gaps]) @ self.gap_weights
        return np.maximum(hidden + self.hidden_bias, 0) @ self.weights + self.bias


@dataclass(frozen=True)
class KernelMachine:
    """A support vector machine with an RBF kernel, laid out as in LIBSVM."""

    kind: ClassVar[str] = "kernel_machine"

    support: np.ndarray  # scaled training rows, class by class
    n_support: np.ndarray  # of each class
    coefficients: np.ndarray  # (classes - 1, support rows); one row for a quantity
    bias: np.ndarray  # for each pair of classes
    gamma: np.ndarray

    def outputs(self, values: np.ndarray) -> np.ndarray:
        blocks = rbf_blocks(gaps_at_zero(values), self.support, float(self.gamma))
        if len(self.coefficients) == 1:
            return np.concatenate([block @ self.coefficients.T for _, block in blocks]) + self.bias
        return np.concatenate([self._worst_margins(block) for _, block in blocks])

    def _worst_margins(self, kernel: np.ndarray) -> np.ndarray:
        """Each class's lowest margin against another. A class that wins all its pairs has the highest."""
        ends = np.cumsum(self.n_support)
        spans = map(slice, ends - self.n_support, ends)
        parts = np.stack([self.coefficients[:, span] @ kernel[:, span].T for span in spans])
        first, second = np.triu_indices(len(ends), 1)
        margins = np.full((len(ends), len(ends), len(kernel)), np.inf)
        margins[first, second] = parts[first, second - 1] + parts[second, first] + self.bias[:, None]
        margins[second, first] = -margins[first, second]
        return margins.min(axis=1).T


def rbf_blocks(rows: np.ndarray, others: np.ndarray, gamma: float) -> Iterator[tuple[slice, np.ndarray]]:
    """The kernel between two sets of rows, a few of `rows` at a time."""
    doubled = 2 * gamma * others.T
    lengths = gamma * (others**2).sum(axis=1)
    for start in range(0, len(rows), KERNEL_ROWS):
        span = slice(start, start + KERNEL_ROWS)
        block = np.dot(rows[span], doubled)
        block -= gamma * (rows[span] ** 2).sum(axis=1, keepdims=True)
        block -= lengths
        np.clip(block, -80, 0, out=block)  # rounding can pass 0, and subnormal results below are slow
        yield span, np.exp(block, out=block)


@dataclass(frozen=True)
class Trees:
    """A sum of trees, whose nodes are numbered in one sequence."""

    kind: ClassVar[str] = "trees"

    roots: np.ndarray
    column: np.ndarray  # the input that each node splits on, or -1 at a leaf
    threshold: np.ndarray  # a value up to this goes to the node `left`, and a higher one to the node after that
    gaps_left: np.ndarray
    left: np.ndarray  # at a leaf, its row in `leaves`
    leaves: np.ndarray  # (distinct leaves, outputs)
    bias: np.ndarray
    gives_shares: np.ndarray  # whether the sums are the classes' shares of the votes

    def outputs(self, values: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(values), len(self.bias))) + self.bias
        n_trees = max(1, PATHS_AT_ONCE // len(values))
        for start in range(0, len(self.roots), n_trees):
            sums += self.leaves[self._descend(self.roots[start : start + n_trees], values)].sum(axis=0, dtype=float)
        return log_shares(sums) if self.gives_shares else sums

    def _descend(self, roots: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The leaf that each row reaches from each root, of shape (roots, rows)."""
        cells = values.ravel()
        reached = np.repeat(roots, len(values))
        # Of the paths that have not ended: their places in `reached`, their nodes, and where their rows start.
        places = np.arange(len(reached))
        nodes = reached.copy()
        row_starts = places % len(values) * values.shape[1]
        while len(places):
            columns = self.column[nodes]
            if (columns < 0).any():
                reached[places] = nodes
                going = np.flatnonzero(columns >= 0)
                places, nodes, row_starts, columns = (each[going] for each in (places, nodes, row_starts, columns))
            tested = cells[row_starts + columns]
            goes_right = tested > self.threshold[nodes]
            gaps = np.flatnonzero(np.isnan(tested))
            goes_right[gaps] = ~self.gaps_left[nodes[gaps]]
            nodes = np.add(self.left[nodes], goes_right, dtype=np.intp)
        return self.left[reached].reshape(len(roots), len(values))


@dataclass(frozen=True)
class NaiveBayes:
    """One Gaussian naive Bayes model, or the weighted votes of several."""

    kind: ClassVar[str] = "naive_bayes"

    means: np.ndarray  # (members, classes, inputs)
    variances: np.ndarray
    priors: np.ndarray  # (members, classes)
    votes: np.ndarray  # each member's weight; empty for a single model

    def outputs(self, values: np.ndarray) -> np.ndarray:
        values = gaps_at_zero(values).astype(np.float64)
        if not len(self.votes):
            return self._log_densities(values, 0)
        totals = np.zeros((len(values), self.priors.shape[1]))
        for member, vote in enumerate(self.votes):
            totals[np.arange(len(values)), self._log_densities(values, member).argmax(axis=1)] += vote
        return totals

    def _log_densities(self, values: np.ndarray, member: int) -> np.ndarray:
        means = self.means[member]
        precisions = 1 / self.variances[member]
        constants = (means**2 * precisions - np.log(precisions)).sum(axis=1)
        distances = values**2 @ precisions.T - 2 * values @ (means * precisions).T + constants
        return np.log(self.priors[member]) - distances / 2


STORABLE = (Linear, Network, KernelMachine, Trees, NaiveBayes)
