"""What a selection method is given, and what it hands back."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from nanselect.preprocessing.columns import Columns
from nanselect.stats.folds import Fold, make_folds
from nanselect.targets.base import Target, Task
from nanselect.targets.kinds import KINDS
from nanselect.targets.survival import Survival

MAX_TARGET_BINS = 8


@dataclass(frozen=True)
class Problem:
    """Validated training data. Empty, constant and all-distinct text columns are already gone."""

    columns: Columns
    origin: np.ndarray  # each column's position in the user's table
    row_origin: np.ndarray  # each row's position in the user's table
    task: Task
    y: np.ndarray  # class codes from 0 with none skipped, floats, events and times, or zeros: the values of `target`
    weights: np.ndarray | None  # positive
    groups: np.ndarray | None  # integer codes
    time: np.ndarray | None  # integer codes in time order
    kept: np.ndarray  # columns that are chosen whatever the method finds
    k: int  # how many columns are wanted, `kept` included; above len(kept)
    k_is_limit: bool  # k="auto" for a method that stops by itself: `k` is only an upper limit
    seed: int
    unlabelled: Columns | None = None  # rows that have no target
    known_risk: np.ndarray | None = None  # for survival: the log hazard ratio that the kept columns explain
    names: list[str] | None = None  # of all the user's columns, so a column's is at its `origin`
    level_names: dict[int, list[str]] = field(default_factory=dict)  # of each text column, by its `origin`

    @property
    def target(self) -> Target:
        if self.task == "survival":
            return Survival(self.y, known_risk=self.known_risk)
        return KINDS[self.task](self.y)

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1 if self.task == "classification" else 0

    @cached_property
    def repeats(self) -> np.ndarray:
        """Weights as rows of evidence. Whole ones are repeats; others are scaled to the effective sample size."""
        if self.weights is None:
            return np.ones(len(self.y))
        whole = (self.weights % 1 == 0).all()
        return self.weights if whole else self.weights * (self.weights.sum() / (self.weights**2).sum())

    @property
    def repeats_if_weighted(self) -> np.ndarray | None:
        """Counting is much faster without weights."""
        return None if self.weights is None else self.repeats

    @cached_property
    def y_as_numbers(self) -> np.ndarray:
        """For a method that knows only classes and regression: `y`, or for survival its martingale residuals."""
        return self.target.signal(self.repeats)[:, 0] if self.task == "survival" else self.y

    @cached_property
    def labels(self) -> tuple[np.ndarray, int]:
        """The target as codes to count by, in as many bins as the rows can fill, and how many codes there are."""
        n_bins = int(np.clip(np.cbrt(self.repeats.sum()) / 1.5, 2, MAX_TARGET_BINS))
        labels = self.target.labels(n_bins, self.repeats_if_weighted)
        return labels, int(labels.max()) + 1

    def folds(self, n_folds: int) -> list[Fold]:
        """Inner validation splits that respect the groups and the time order."""
        strata = self.target.strata()
        return make_folds(len(self.y), n_folds, self.seed, classes=strata, groups=self.groups, time=self.time)

    def rows(self, indices: np.ndarray) -> "Problem":
        """The same problem on some rows. A column may be constant or empty on these."""
        y = self.y[indices]
        return replace(
            self,
            columns=self.columns.rows(indices),
            row_origin=self.row_origin[indices],
            y=np.unique(y, return_inverse=True)[1] if self.task == "classification" else y,
            weights=None if self.weights is None else self.weights[indices],
            groups=None if self.groups is None else self.groups[indices],
            time=None if self.time is None else self.time[indices],
            known_risk=None if self.known_risk is None else self.known_risk[indices],
        )


@dataclass(frozen=True)
class Ranking:
    """A method's verdict on a problem's columns. A filter need give only `scores`."""

    scores: np.ndarray  # one per column, higher is better; orders whatever `order` leaves out
    order: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=int))  # the leading columns, best first
    size: int | None = None  # where the method stopped by itself, `kept` included
    per_column: dict[str, np.ndarray] = field(default_factory=dict)  # fitted attributes with an entry per column
    fills: dict[str, float] = field(default_factory=dict)  # their entry for an unusable column, where it is not 0
    attributes: dict[str, Any] = field(default_factory=dict)  # other fitted attributes

    def full_order(self, kept: np.ndarray) -> np.ndarray:
        """Every column once: `kept`, then `order`, then the rest by score, with ties to the lower index."""
        is_open = np.ones(len(self.scores), dtype=bool)
        parts = []
        for part in (kept, self.order, np.argsort(-self.scores, kind="stable")):  # NaN sorts last
            parts.append(part[is_open[part]])
            is_open[part] = False
        return np.concatenate(parts)
