"""Harrell's concordance, for many predictions and many weightings of the rows at once. Importing this loads numba."""

import numpy as np

from nanselect.compiling import cached_njit

WEIGHTINGS_AT_ONCE = 128  # so that the running sums stay in the processor's cache


def concordance(
    event: np.ndarray, time: np.ndarray, risks: np.ndarray, weightings: np.ndarray | None = None
) -> np.ndarray:
    """The share of comparable pairs in which the row with the earlier event has the higher risk. A tie counts half.

    A pair is comparable if one row had its event while the other was still followed without one. It weighs the
    product of its rows' weights. `risks` is (rows,) or (predictions, rows), and `weightings` is (rows,) or
    (weightings, rows). The result has their leading axes, predictions first. It is NaN where no pair is comparable.
    """
    weightings = np.ones(len(time)) if weightings is None else weightings
    # Latest first, and at one time the censored rows before the events, which they outlasted.
    order = np.lexsort((event, -time))
    event = event[order].astype(bool)
    starts = np.flatnonzero(np.r_[True, (np.diff(time[order]) != 0) | (event[1:] != event[:-1]), True])
    ranks = [np.unique(risk[order], return_inverse=True)[1] for risk in np.atleast_2d(risks)]
    stacked = np.atleast_2d(weightings)
    shares = np.empty((len(ranks), len(stacked)))
    for first in range(0, len(stacked), WEIGHTINGS_AT_ONCE):
        span = slice(first, first + WEIGHTINGS_AT_ONCE)
        weights = np.ascontiguousarray(stacked[span, order].T, dtype=float)
        # Equal risks make half of the comparable pairs concordant.
        comparable = 2 * _concordant(event, starts, np.zeros(len(event), dtype=np.intp), weights)
        for place, rank in enumerate(ranks):
            shares[place, span] = _concordant(event, starts, rank, weights) / np.where(comparable, comparable, np.nan)
    return shares.reshape(np.shape(risks)[:-1] + weightings.shape[:-1])


@cached_njit(nogil=True)
def _concordant(event: np.ndarray, starts: np.ndarray, rank: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight of concordant pairs under each column of `weights`. `starts` bound the runs of incomparable rows."""
    n_ranks = rank.max() + 1
    width = weights.shape[1]
    tree = np.zeros((n_ranks + 1, width))  # a Fenwick tree, by rank, of the rows that were followed for longer
    at_rank = np.zeros((n_ranks, width))
    total = np.zeros(width)
    for run in range(len(starts) - 1):
        for row in range(starts[run], starts[run + 1]):
            if event[row]:
                for column in range(width):
                    total[column] += weights[row, column] * at_rank[rank[row], column] / 2
                node = rank[row]
                while node > 0:
                    for column in range(width):
                        total[column] += weights[row, column] * tree[node, column]
                    node -= node & -node
        for row in range(starts[run], starts[run + 1]):
            for column in range(width):
                at_rank[rank[row], column] += weights[row, column]
            node = rank[row] + 1
            while node <= n_ranks:
                for column in range(width):
                    tree[node, column] += weights[row, column]
                node += node & -node
    return total
