"""Classes, a quantity, and no target."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from nanselect.stats.binning import quantile_bins
from nanselect.stats.extremes import without_extremes
from nanselect.targets.base import Target, Task
from nanselect.targets.survival import Survival


@dataclass(frozen=True)
class Classes(Target):
    """`values` are codes into `names`."""

    task: ClassVar[Task] = "classification"

    def strata(self) -> np.ndarray:
        return self.values

    def labels(self, n_bins: int, weights: np.ndarray | None = None) -> np.ndarray:
        return np.unique(self.values, return_inverse=True)[1]

    def describe_labels(self, n_bins: int) -> list[str]:
        return [f"in {self.names[code] if self.names else code}" for code in np.unique(self.values)]

    def signal(self, weights: np.ndarray | None = None) -> np.ndarray:
        labels = self.labels(0)
        totals = np.bincount(labels, weights)
        root_shares = np.sqrt(totals / totals.sum())
        return (labels[:, None] == np.arange(len(totals))) / root_shares - root_shares


@dataclass(frozen=True)
class Quantity(Target):
    """`values` are floats."""

    task: ClassVar[Task] = "regression"

    def labels(self, n_bins: int, weights: np.ndarray | None = None) -> np.ndarray:
        return quantile_bins(self.values, n_bins, weights)

    def describe_labels(self, n_bins: int) -> list[str]:
        n_middle = self.labels(n_bins).max() - 1
        return ["with a low target", *["with a middle target"] * n_middle, "with a high target"]

    def signal(self, weights: np.ndarray | None = None) -> np.ndarray:
        winsorised = without_extremes(self.values)
        centred = winsorised - np.average(winsorised, weights=weights)
        spread = np.sqrt(np.average(centred**2, weights=weights)) or 1.0
        return (centred / spread)[:, None]


@dataclass(frozen=True)
class NoTarget(Target):
    """`values` are zeros, which only count the rows."""

    task: ClassVar[Task] = "unsupervised"

    def varies(self) -> bool:
        return True  # the columns themselves are what is learned

    def labels(self, n_bins: int, weights: np.ndarray | None = None) -> np.ndarray:
        return self.strata()

    def describe_labels(self, n_bins: int) -> list[str]:
        return ["in all rows"]

    def signal(self, weights: np.ndarray | None = None) -> np.ndarray:
        return np.empty((len(self), 0))


KINDS: dict[str, type[Target]] = {kind.task: kind for kind in (Classes, Quantity, Survival, NoTarget)}
