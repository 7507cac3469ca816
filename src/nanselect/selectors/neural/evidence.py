"""What each column says about the target when taken alone, from its observed cells.

This decides which columns of a very wide table enter the network, and which get a neuron for their curve or absence.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, xlogy

from nanselect.preprocessing.columns import ABSENT, Columns
from nanselect.selectors.neural.activity import numeric_blocks, standardise
from nanselect.selectors.neural.rows import Outcome
from nanselect.stats.extremes import quantiles

FALSE_ALARMS = 0.05  # the chance that a table of pure noise gets any extra neuron of one kind
TREND_SHARE = 0.4  # of a column's strength; the rest is the binned test, which also sees curves and unequal spread
MAX_DENSE_CELLS = 50_000_000
MIN_SHORTLIST = 2000
CURVE = 10.0  # a column is curved when the binned test finds this many times what a straight line does


@dataclass(frozen=True)
class Evidence:
    """One entry per column."""

    strength: np.ndarray  # chi-squared in excess of chance
    curved: np.ndarray  # whether nearly all of that is in a shape that a straight line misses
    absence_tells: np.ndarray  # whether its gaps depend on the target

    @classmethod
    def none(cls, n_columns: int) -> "Evidence":
        return cls(np.zeros(n_columns), *np.zeros((2, n_columns), dtype=bool))

    @classmethod
    def gather(cls, columns: Columns, outcome: Outcome, groups: np.ndarray | None = None) -> "Evidence":
        trend, binned, freedom, absence, absence_freedom = np.zeros((5, columns.n_columns))
        everyone = outcome.totals(np.ones((1, columns.n_rows), dtype=np.float32))

        def test(positions: np.ndarray, table: np.ndarray) -> None:
            binned[positions], freedom[positions] = g_test(table)
            seen = table.sum(axis=1)
            absence[positions], absence_freedom[positions] = g_test(np.stack([seen, everyone - seen], axis=1))

        weights = outcome.weights.astype(np.float32)
        for positions, values in numeric_blocks(columns, _shortlist(columns, outcome, everyone)):
            at_least = np.stack([outcome.totals(mask.astype(np.float32)) for mask in bin_floors(values)], axis=1)
            test(positions, -np.diff(at_least, axis=1, append=0))
            sums = standardise(values, weights) @ (outcome.signal * weights[:, None])
            trend[positions] = (sums**2).sum(axis=1) / np.maximum(at_least[:, 0].sum(axis=1), 1) - outcome.freedom
        for position in np.flatnonzero(columns.levels):
            levels = np.delete(np.arange(columns.levels[position]), ABSENT)
            test(np.array([position]), outcome.totals(columns.values[:, position] == levels[:, None])[None])
            trend[position] = binned[position] - freedom[position]

        def significant(statistic: np.ndarray, degrees: np.ndarray) -> np.ndarray:
            chance = chdtrc(np.maximum(degrees, 1), statistic.clip(0) / outcome.design_effect(groups))
            return (degrees > 0) & (chance < FALSE_ALARMS / columns.n_columns)

        trend, excess = trend.clip(0), (binned - freedom).clip(0)
        absence_tells = significant(absence, absence_freedom)
        return cls(
            strength=TREND_SHARE * trend + (1 - TREND_SHARE) * excess + absence_tells * (absence - absence_freedom),
            curved=significant(binned - trend, freedom) & (excess > CURVE * trend),
            absence_tells=absence_tells,
        )


def relative_strength(strength: np.ndarray, n_tested: int) -> np.ndarray:
    """Strengths as multiples of their mean, once those that luck could give one of `n_tested` columns have faded.

    Where no column says anything alone, all come out well below 1, and the network's own measure decides.
    """
    luck = 2 * np.log(n_tested + 1)  # about the largest chi-squared among that many
    credible = strength**3 / (strength**2 + luck**2)
    return credible / (credible.mean() + luck / 20)


def bin_floors(values: np.ndarray) -> Iterator[np.ndarray]:
    """For each quantile bin of `values`, of shape (columns, rows), which cells lie in it or above. No gap does."""
    bins = int(np.clip(round(values.shape[1] ** (1 / 3)), 3, 10))
    levels = np.arange(bins) / bins
    for level, edge in zip(levels, quantiles(values, levels).T[:, :, None], strict=True):
        # Ties go towards the middle, so that a value which fills most of a column has a bin to itself.
        yield values >= edge if level < 0.5 else values > edge


def g_test(tables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The likelihood-ratio statistic and its degrees of freedom, for weights of shape (columns, bins, classes)."""
    tables = np.where(tables > 1e-5 * tables.sum(axis=(1, 2), keepdims=True), tables, 0).astype(float)  # rounding
    bins, classes = tables.sum(axis=2), tables.sum(axis=1)
    total = bins.sum(axis=1)
    margins = xlogy(bins, bins).sum(axis=1) + xlogy(classes, classes).sum(axis=1) - xlogy(total, total)
    freedom = ((bins > 0).sum(axis=1) - 1).clip(0) * ((classes > 0).sum(axis=1) - 1).clip(0)
    return 2 * (xlogy(tables, tables).sum(axis=(1, 2)) - margins).clip(0), freedom


def _shortlist(columns: Columns, outcome: Outcome, everyone: np.ndarray) -> np.ndarray:
    """All columns, or for a vast sparse table those whose stored cells best tell the classes apart."""
    room = max(MIN_SHORTLIST, MAX_DENSE_CELLS // columns.n_rows)
    if not sparse.issparse(columns.values) or columns.n_columns <= room:
        return np.arange(columns.n_columns)
    stored = outcome.totals((columns.values != 0).T)
    statistic = g_test(np.stack([stored, everyone - stored], axis=1))[0]
    # Zeros say nothing of a column that has few, so it is tested in full.
    statistic[stored.sum(axis=1) > everyone.sum() / 2] = np.inf
    return np.sort(np.argsort(-statistic, kind="stable")[:room])
