"""Scores for many weightings of the same rows at once, which serves folds and bootstraps alike."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import digamma

from nanselect.errors import InputError
from nanselect.evaluation.study_table import StudyTable
from nanselect.stats.extremes import is_ruled_by_extremes

RARE_SHARE = 0.15
MAX_THRESHOLDS = 1000  # the ranking metrics are exact up to this many distinct scores in the rare class
METRICS = {
    "classification": ("balanced_accuracy", "accuracy", "average_precision", "roc_auc"),
    "regression": ("r2", "rank_correlation"),
    "unsupervised": ("reconstruction_r2",),
}
RANKING_METRICS = ("average_precision", "roc_auc")


def centred_ranks(values: np.ndarray) -> np.ndarray:
    """From -0.5 for the lowest value to 0.5 for the highest; ties share their mean rank."""
    return (pd.Series(values).rank().to_numpy() - 0.5) / len(values) - 0.5


@dataclass(frozen=True)
class Weighting:
    """Rows belong to units (folds, subjects, blocks of time). Each row of `weights` weighs the units one way."""

    units: np.ndarray
    weights: np.ndarray

    @classmethod
    def pooled(cls, n_rows: int) -> "Weighting":
        return cls(np.zeros(n_rows, dtype=int), np.ones((1, 1)))

    def total(self, values: np.ndarray | None = None) -> np.ndarray:
        return self.weights @ np.bincount(self.units, values, self.weights.shape[1])

    def tally(self, bins: np.ndarray, n_bins: int, values: np.ndarray | None = None) -> np.ndarray:
        """Weighted sums of shape (weightings, bins)."""
        sums = np.bincount(self.units * n_bins + bins, values, self.weights.shape[1] * n_bins)
        return self.weights @ sums.reshape(-1, n_bins)


@dataclass(frozen=True)
class Metric:
    name: str
    n_classes: int
    positive: int  # the rarer of two classes

    @classmethod
    def for_table(cls, table: StudyTable, name: str | None) -> "Metric":
        counts = np.bincount(table.strata)
        rare = len(counts) == 2 and counts.min() < RARE_SHARE * counts.sum()
        ruled = table.task == "regression" and is_ruled_by_extremes(table.y)
        name = name or ("average_precision" if rare else "rank_correlation" if ruled else METRICS[table.task][0])
        if name not in METRICS[table.task]:
            raise InputError(f"The metric {name!r} does not suit {table.task}. Use {' or '.join(METRICS[table.task])}.")
        if name in RANKING_METRICS and len(counts) != 2:
            raise InputError(f"The metric {name!r} needs two classes, but the target has {len(counts)}.")
        return cls(name, len(table.classes), int(counts[-1] <= counts[0]))

    def labels(self, predicted: np.ndarray) -> np.ndarray:
        return (predicted > 0 if self.n_classes == 2 else predicted).astype(int)

    def chance(self, truth: np.ndarray) -> float:
        """What the best guess that ignores the columns scores on these rows."""
        if not self.n_classes:
            return 0.0
        shares = np.bincount(truth, minlength=2) / len(truth)
        by_name = {"accuracy": shares.max(), "average_precision": shares[self.positive], "roc_auc": 0.5}
        return float(by_name.get(self.name, 1 / np.count_nonzero(shares)))

    def score(self, truth: np.ndarray, predicted: np.ndarray, weighting: Weighting) -> np.ndarray:
        """One score per weighting; NaN where it is undefined, as without a row of the rare class."""
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = getattr(self, f"_{self.name}")(truth, predicted, weighting)
        return np.where(np.isfinite(scores), scores, np.nan)

    def without_luck(self, scores: np.ndarray, truth: np.ndarray, weighting: Weighting) -> np.ndarray:
        """Scores of shape (weightings, configurations) on small parts of the rows, made comparable with `chance`.

        With few rows of the rare class, even a random order has an average precision well above that class's share.
        """
        if self.name != "average_precision":
            return scores
        rows, rare = weighting.total()[:, None], weighting.total(truth == self.positive)[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            harmonic = digamma(rows + 1) + np.euler_gamma
            lucky = (rare - 1 + (rows - rare) * harmonic / rows) / (rows - 1)  # the mean over all orders
            return np.maximum(0, 1 - (1 - scores) * (1 - self.chance(truth)) / (1 - lucky))

    def _accuracy(self, truth: np.ndarray, predicted: np.ndarray, weighting: Weighting) -> np.ndarray:
        return weighting.total(self.labels(predicted) == truth) / weighting.total()

    def _balanced_accuracy(self, truth: np.ndarray, predicted: np.ndarray, weighting: Weighting) -> np.ndarray:
        totals = weighting.tally(truth, self.n_classes)
        recalls = weighting.tally(truth, self.n_classes, self.labels(predicted) == truth) / totals
        return np.nansum(recalls, axis=1) / np.count_nonzero(totals, axis=1)

    def _r2(self, truth: np.ndarray, predicted: np.ndarray, weighting: Weighting) -> np.ndarray:
        centred = truth - truth.mean()
        squares = weighting.total(centred**2)
        spread = squares - weighting.total(centred) ** 2 / weighting.total()
        return 1 - weighting.total((predicted - truth) ** 2) / np.where(spread > 1e-12 * squares, spread, np.nan)

    def _rank_correlation(self, truth: np.ndarray, predicted: np.ndarray, weighting: Weighting) -> np.ndarray:
        """Spearman's, with the ranks taken once over all rows. A constant prediction scores 0."""
        actual, guessed, total = centred_ranks(truth), centred_ranks(predicted), weighting.total

        def scatter(first: np.ndarray, second: np.ndarray) -> np.ndarray:
            return total(first * second) - total(first) * total(second) / total()

        spread, guessed_spread = scatter(actual, actual), scatter(guessed, guessed)
        spreads = np.where(spread > 1e-9, spread, np.nan) * np.where(guessed_spread > 1e-9, guessed_spread, np.inf)
        return scatter(actual, guessed) / np.sqrt(spreads)

    def _reconstruction_r2(self, spread: np.ndarray, errors: np.ndarray, weighting: Weighting) -> np.ndarray:
        return 1 - weighting.total(errors) / weighting.total(spread)

    def _average_precision(self, truth: np.ndarray, predicted: np.ndarray, weighting: Weighting) -> np.ndarray:
        positives, negatives = self._by_threshold(truth, predicted, weighting, "right")
        found = positives.cumsum(axis=1)
        return np.nansum(positives * found / (found + negatives.cumsum(axis=1)), axis=1) / found[:, -1]

    def _roc_auc(self, truth: np.ndarray, predicted: np.ndarray, weighting: Weighting) -> np.ndarray:
        positives, at_or_above = self._by_threshold(truth, predicted, weighting, "right")
        above = self._by_threshold(truth, predicted, weighting, "left")[1]
        outranked = (positives * (at_or_above + above).cumsum(axis=1) / 2).sum(axis=1)
        return 1 - outranked / (positives.sum(axis=1) * above.sum(axis=1))

    def _by_threshold(
        self, truth: np.ndarray, predicted: np.ndarray, weighting: Weighting, side: Literal["left", "right"]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Weights of each class between the rare class's scores, highest first. With "right", ties count as above."""
        margin, positive = predicted if self.positive else -predicted, truth == self.positive
        thresholds = np.unique(margin[positive])
        thresholds = thresholds[:: max(1, -(-len(thresholds) // MAX_THRESHOLDS))]
        bins = len(thresholds) - np.searchsorted(thresholds, margin, side)
        n_bins = len(thresholds) + 1
        return weighting.tally(bins, n_bins, positive), weighting.tally(bins, n_bins, ~positive)
