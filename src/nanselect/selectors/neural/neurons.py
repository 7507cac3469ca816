"""Columns become input neurons, all of them centred and inactive at a gap.

A number has one neuron for its value, and a text column one per contrast between its levels. A column gets one more for
its curve or for its absence only where a test ties that to the target, since each extra neuron is a chance to overfit.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nanselect.preprocessing.columns import Columns
from nanselect.selectors.neural.activity import PEAK, activity, numeric_blocks
from nanselect.selectors.neural.screening import Screening
from nanselect.stats.association import FEWEST_BINS, MOST_BINS
from nanselect.stats.binning import quantile_bins
from nanselect.stats.matrices import ABSENT
from nanselect.stats.scaling import standardised

TEXT_VARIANCE = 2.0  # the most that a text column's neurons have between them, so that many levels are no advantage


@dataclass(frozen=True)
class Neurons:
    """Input neurons. Those of one column are uncorrelated, so that their costs of removal add up."""

    values: np.ndarray  # float32 of shape (rows, neurons)
    owner: np.ndarray  # the column that each reads
    is_absence: np.ndarray
    observed: np.ndarray  # the share of rows in which each can be active

    @classmethod
    def plain(cls, columns: Columns, positions: np.ndarray, weights: np.ndarray, gap: float) -> np.ndarray:
        """The values of the neurons that the columns at `positions` have whatever the target."""
        nothing = Screening.none(columns.n_columns)
        return cls.read(columns, positions, np.empty(0), weights, nothing, gap).values

    @classmethod
    def read(
        cls,
        columns: Columns,
        positions: np.ndarray,
        signal: np.ndarray,
        weights: np.ndarray,
        screening: Screening,
        gap: float = 0.0,
    ) -> "Neurons":
        """The neurons of the columns at `positions`. `gap=np.nan` marks the gaps, for an autoencoder's targets."""
        # Pages of the spare room are never touched, so they take no memory.
        room = np.empty((int(columns.levels[positions].sum()) + 3 * len(positions), columns.n_rows), np.float32)
        owner: list[int] = []
        is_absence: list[bool] = []
        observed: list[float] = []

        def add(column: int, neurons: np.ndarray, absence: bool, share: float) -> None:
            room[len(owner) : len(owner) + len(neurons)] = neurons
            owner.extend([column] * len(neurons))
            is_absence.extend([absence] * len(neurons))
            observed.extend([share] * len(neurons))

        for column, neurons, gaps in _value_neurons(columns, positions, weights):
            varies = neurons.any()
            if columns.levels[column]:
                neurons = neurons * _text_gain(neurons, screening.reliability[column])
            elif varies and screening.curved[column]:
                neurons = np.vstack([neurons, *_curve(np.where(gaps, np.nan, neurons[0]), signal, weights)])
            if varies:
                marked = np.where(gaps, np.float32(gap), neurons) if gap else neurons
                add(column, marked, absence=False, share=1 - gaps.mean())
            # A ticked box has nothing but its absence.
            if screening.absence_tells[column] or not varies:
                add(column, activity(gaps[None].astype(np.float32), weights), absence=True, share=1)
        return cls(room[: len(owner)].T, np.array(owner), np.array(is_absence), np.array(observed))


def _value_neurons(
    columns: Columns, positions: np.ndarray, weights: np.ndarray
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Each column, its neurons of shape (neurons, rows), and which rows are gaps."""
    for block, values in numeric_blocks(columns, positions):
        yield from zip(block, activity(values, weights)[:, None], np.isnan(values), strict=True)
    for column in positions[columns.levels[positions] > 0]:
        codes = columns.values[:, column].astype(int)
        yield column, _contrasts(codes, weights), codes == ABSENT


def _contrasts(codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The principal components of the levels' indicators."""
    totals = np.bincount(codes, weights * (codes != ABSENT))
    if np.count_nonzero(totals) < 2:
        return np.zeros((1, len(codes)))
    shares = totals / totals.sum()
    variances, axes = np.linalg.eigh(np.diag(shares) - np.outer(shares, shares))
    axes = axes[:, 1 - np.count_nonzero(shares) :]
    by_level = axes - shares @ axes
    by_level[ABSENT] = 0
    scale = min(PEAK, variances[-1] ** -0.5, (TEXT_VARIANCE / variances.sum()) ** 0.5)
    return scale * by_level[codes].T


def _text_gain(contrasts: np.ndarray, reliability: float) -> float:
    """Many levels can fit noise, so they are quietened as far as their differences look like luck.

    They are never silenced, since a column that says nothing alone may matter together with another.
    """
    return float(np.sqrt(max(reliability, len(contrasts) ** -0.5)))


def _curve(values: np.ndarray, signal: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The step function of `values` that best predicts what a line leaves of `signal`; none for two values."""
    line = np.nan_to_num(values)
    bins = quantile_bins(values, int(np.clip(round(np.cbrt(len(values))), FEWEST_BINS, MOST_BINS)))
    if bins.max() < 2:
        return np.empty((0, len(values)))
    is_gap = bins < 0
    steps = standardised(np.where(is_gap[:, None], np.nan, bins[:, None] == np.arange(bins.max() + 1)), weights).T
    steps = steps - np.outer(steps @ (weights * line), line) / (weights @ line**2)
    fitted = np.linalg.lstsq((steps * weights) @ steps.T, (steps * weights) @ signal, rcond=1e-4)[0].T @ steps
    leading = np.linalg.eigh((fitted * weights) @ fitted.T)[1][:, -1]
    return activity(np.where(is_gap, np.nan, leading @ fitted)[None], weights)
