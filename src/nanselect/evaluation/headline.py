"""The winning configuration, and its score corrected for having been picked as the best of many.

The correction is the bootstrap of Tsamardinos, Greasidou and Borboudakis (2018): repeat the whole choice on a resample
of the out-of-fold predictions, and score what it chose on the rows that the resample left out.
"""

from dataclasses import dataclass

import numpy as np

from nanselect.errors import InputError
from nanselect.evaluation.metrics import Weighting
from nanselect.evaluation.predictions import Predictions
from nanselect.evaluation.references import ALL_COLUMNS, REFERENCES
from nanselect.preprocessing.folds import time_blocks
from nanselect.selectors.sizing import fewest_within_noise

RESAMPLES = 1000
MAX_UNITS = 200  # more rows or subjects than this are pooled at random, which keeps resampling cheap
TIME_BLOCKS = 20
TAIL = 0.025


@dataclass(frozen=True)
class Resampling:
    """Bootstrap draws of the independent units behind the scored rows."""

    units: np.ndarray
    draws: np.ndarray  # (resamples, units)
    n_independent: int  # before pooling

    @classmethod
    def of(cls, rows: np.ndarray, groups: np.ndarray | None, time: np.ndarray | None, seed: int) -> "Resampling":
        """Units are rows, subjects or blocks of time: the coarsest that applies."""
        candidates = [rows if groups is None else groups[rows]]
        if time is not None:
            candidates.append(time_blocks(time[rows], TIME_BLOCKS))
        units = min((np.unique(codes, return_inverse=True)[1] for codes in candidates), key=np.max)
        n_independent, rng = int(units.max()) + 1, np.random.default_rng(seed)
        n_units = min(n_independent, MAX_UNITS)
        draws = rng.multinomial(n_units, np.full(n_units, 1 / n_units), RESAMPLES).astype(float)
        return cls((rng.permutation(n_independent) % n_units)[units], draws, n_independent)

    @property
    def drawn(self) -> Weighting:
        return Weighting(self.units, self.draws)

    @property
    def left_out(self) -> Weighting:
        return Weighting(self.units, (self.draws == 0).astype(float))


@dataclass(frozen=True)
class Headline:
    place: int  # the winner's row in the grid
    selector: str
    classifier: str
    k: int
    score: float
    interval: tuple[float, float]
    uncorrected: float
    chance: float
    all_features: float | None
    n_compared: int
    n_independent: int

    @property
    def beats_chance(self) -> bool:
        return self.interval[0] > self.chance


def find_headline(predictions: Predictions, k: int | None, resampling: Resampling) -> Headline:
    """Choose among the configurations without simulated gaps: at size `k`, or by the rule for k when it is None."""
    grid = predictions.grid
    as_is, baseline = grid["missing_rate"] == 0, grid["selector"] == ALL_COLUMNS
    candidates = np.flatnonzero(as_is & ~grid["selector"].isin(REFERENCES) & (True if k is None else grid["k"] == k))
    winner, uncorrected, honest = _corrected(predictions, candidates, resampling)
    low, high = np.quantile(honest, [TAIL, 1 - TAIL])
    if predictions.metric.n_classes:
        # With no error among n cases every resample scores 1, though the true score may be this low.
        low = min(low, TAIL ** (1 / resampling.n_independent))
    baselines = np.flatnonzero(as_is & baseline)
    return Headline(
        place=winner,
        selector=grid["selector"][winner],
        classifier=grid["classifier"][winner],
        k=int(grid["k"][winner]),
        score=float(honest.mean()),
        interval=(float(min(low, honest.mean())), float(max(high, honest.mean()))),
        uncorrected=uncorrected,
        chance=predictions.metric.chance(predictions.truth),
        all_features=float(_corrected(predictions, baselines, resampling)[2].mean()) if len(baselines) else None,
        n_compared=len(candidates),
        n_independent=resampling.n_independent,
    )


def _corrected(predictions: Predictions, places: np.ndarray, resampling: Resampling) -> tuple[int, float, np.ndarray]:
    """The choice on all scored rows, its own score, and the left-out score of the choice on each resample."""
    drawn, left_out = (predictions.scores(side, places) for side in (resampling.drawn, resampling.left_out))
    left_out = predictions.metric.without_luck(left_out, predictions.truth, resampling.left_out)
    usable = np.isfinite(drawn).all(axis=1) & np.isfinite(left_out).all(axis=1)
    if not usable.any():
        raise InputError(f"Too few held-out cases to estimate {predictions.metric.name}: each class needs at least 2.")
    drawn, left_out = drawn[usable], left_out[usable]
    sizes, noise = predictions.grid["k"].to_numpy()[places], drawn.std(axis=0)
    pooled = predictions.scores(Weighting.pooled(len(predictions.rows)), places)
    winner = _choose(pooled, sizes, noise)[0]
    return int(places[winner]), float(pooled[0, winner]), left_out[np.arange(len(drawn)), _choose(drawn, sizes, noise)]


def _choose(scores: np.ndarray, sizes: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """For each row of scores: the best configuration of the smallest size within one standard error of the best."""
    leaders = np.column_stack([np.where(sizes == size, scores, -np.inf).argmax(axis=1) for size in np.unique(sizes)])
    size = fewest_within_noise(np.take_along_axis(scores, leaders, axis=1), noise[scores.argmax(axis=1), None])
    return leaders[np.arange(len(scores)), size]
