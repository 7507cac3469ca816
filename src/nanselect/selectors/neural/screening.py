"""What each column says about the target before any training, from its observed cells.

This decides which columns of a very wide table enter the network, and which get a neuron for their curve or absence.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nanselect.preprocessing.columns import Columns
from nanselect.selectors.neural.activity import activity, numeric_blocks
from nanselect.selectors.problem import Problem
from nanselect.stats.association import ChiSquared
from nanselect.stats.information import g_test
from nanselect.stats.matrices import ratio
from nanselect.stats.pairs import screen_pairs
from nanselect.stats.rows import group_sums
from nanselect.targets.base import TESTED_BINS, Target

FALSE_ALARMS = 0.05  # the chance that a table of pure noise gets any extra neuron of one kind, or any pair
TREND_SHARE = 0.4  # of a column's strength; the rest is the binned test, which also sees curves and unequal spread
CURVE = 10.0  # a column is curved when the binned test finds this many times what a straight line does
MAX_DENSE_CELLS = 50_000_000
MIN_SHORTLIST = 2000
MIN_PAIR_ROWS = 200  # fewer could hardly prove a pair among so many
MAX_PAIR_ROWS = 1000
MAX_PAIR_COLUMNS = 10_000  # the screen's cost grows with the square of the columns
MAX_PAIRS = 10
PLAIN_SIGHT = 100  # among this few columns the network finds a pair without a screen
LEADERS = 20  # the columns whose mean strength earns the linear member's usual penalty


@dataclass(frozen=True)
class Screening:
    """One entry per column."""

    strength: np.ndarray  # chi-squared in excess of chance
    curved: np.ndarray  # whether nearly all of that is in a shape that a straight line misses
    absence_tells: np.ndarray  # whether its gaps depend on the target
    reliability: np.ndarray  # the share of the differences between its bins or levels that is not luck

    @classmethod
    def none(cls, n_columns: int) -> "Screening":
        nowhere = np.zeros(n_columns, dtype=bool)
        return cls(np.zeros(n_columns), nowhere, nowhere, np.ones(n_columns))

    @classmethod
    def of(cls, columns: Columns, target: Target, weights: np.ndarray, groups: np.ndarray | None = None) -> "Screening":
        shortlist = _shortlist(columns, target, weights)
        tested = columns if len(shortlist) == columns.n_columns else columns.select(shortlist)
        repeats = None if np.ptp(weights) == 0 else weights
        tests = target.associate(tested.values, levels=tested.levels, weights=repeats, groups=groups)

        level = FALSE_ALARMS / columns.n_columns
        shape = tests.shape.excess
        trend = np.where(tested.levels > 0, shape, tests.trend.excess)
        beyond_trend = ChiSquared(np.maximum(tests.shape.statistic - trend, 0), tests.shape.freedom)
        curved = (beyond_trend.p_values < level) & (shape > CURVE * trend)
        absence_tells = tests.absence.p_values < level
        strength = TREND_SHARE * trend + (1 - TREND_SHARE) * shape

        def spread(values: np.ndarray) -> np.ndarray:
            every = np.zeros(columns.n_columns, values.dtype)
            every[shortlist] = values
            return every

        return cls(
            strength=spread(strength + absence_tells * tests.absence.excess),
            curved=spread(curved),
            absence_tells=spread(absence_tells),
            reliability=spread(ratio(shape, tests.shape.statistic)),
        )


def largest_by_luck(n_tested: int) -> float:
    """About the largest chi-squared, on one degree of freedom, among that many useless columns."""
    return float(2 * np.log(n_tested + 1))


def relative_strength(strength: np.ndarray, n_tested: int) -> np.ndarray:
    """Strengths as multiples of their mean, once those that luck could give one of `n_tested` columns have faded.

    Where no column says anything alone, all come out well below 1, and the network's own measure decides.
    """
    luck = largest_by_luck(n_tested)
    credible = strength**3 / (strength**2 + luck**2)
    return credible / (credible.mean() + luck / 20)


def doubt(strength: np.ndarray) -> np.ndarray:
    """A factor on each column's penalty, as in the adaptive ridge: the less it says alone, the more it is shrunk."""
    credit = strength + largest_by_luck(len(strength)) / 2
    return np.sort(credit)[-LEADERS:].mean() / credit


def hidden_partners(problem: Problem, signal: np.ndarray, strength: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The numeric columns of pairs whose product predicts `signal`, though one of the two says nothing alone."""
    columns = problem.columns
    numeric = np.flatnonzero(columns.levels == 0)
    rows = rng.permutation(columns.n_rows)
    if problem.groups is not None:
        rows = rng.permutation(rows[np.unique(problem.groups[rows], return_index=True)[1]])  # one for each subject
    if len(rows) < MIN_PAIR_ROWS or len(numeric) <= PLAIN_SIGHT:
        return np.empty(0, dtype=int)
    rows = np.sort(rows[:MAX_PAIR_ROWS])
    screened = np.sort(numeric[np.argsort(-strength[numeric], kind="stable")[:MAX_PAIR_COLUMNS]])
    sample = columns if len(rows) == columns.n_rows else columns.rows(rows)
    values = np.vstack([activity(block, np.ones(len(rows))) for _, block in numeric_blocks(sample, screened)])
    # One random contrast stands for many classes, as each would cost a screen of its own.
    pairs = screen_pairs(values.T, signal[rows] @ rng.standard_normal(signal.shape[1]))
    significant = screened[pairs.columns[pairs.p_values < FALSE_ALARMS]]
    is_hidden = strength[significant].min(axis=1) < largest_by_luck(columns.n_columns)
    return np.unique(significant[is_hidden][:MAX_PAIRS])


def _shortlist(columns: Columns, target: Target, weights: np.ndarray) -> np.ndarray:
    """All columns, or for a vast sparse table those whose stored cells best tell the labels apart."""
    room = max(MIN_SHORTLIST, MAX_DENSE_CELLS // columns.n_rows)
    if not sparse.issparse(columns.values) or columns.n_columns <= room:
        return np.arange(columns.n_columns)
    labels = target.labels(TESTED_BINS, weights)
    stored = sparse.csr_array(group_sums(columns.values != 0, labels, weights)).toarray()
    zeros = (np.bincount(labels, weights)[:, None] - stored).clip(0)
    statistic = g_test(np.stack([stored, zeros], axis=1))[0]
    # Zeros say nothing of a column that has few, so it is tested in full.
    statistic[stored.sum(axis=0) > weights.sum() / 2] = np.inf
    return np.sort(np.argsort(-statistic, kind="stable")[:room])
