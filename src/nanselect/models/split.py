"""What every model is given."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Split:
    """Scaled columns of training rows followed by held-out rows, and the training rows' target."""

    values: np.ndarray  # float32, NaN for a gap
    y: np.ndarray  # class codes from 0 with none skipped, or a standardised quantity
    n_classes: int  # 0 for regression
    weights: np.ndarray  # mean 1
    seed: int

    @property
    def n_train(self) -> int:
        return len(self.y)

    @cached_property
    def filled(self) -> np.ndarray:
        """The values with gaps at 0, for models that cannot take a gap.

        With more columns than training rows, these are coordinates in the span of the training rows. A linear
        model's weights lie in that span, so its predictions are the same and it trains on far fewer inputs.
        """
        filled = np.where(np.isnan(self.values), np.float32(0), self.values)
        if filled.shape[1] <= self.n_train:
            return filled
        products = (filled @ filled[: self.n_train].T).astype(np.float64)
        lengths, axes = np.linalg.eigh(products[: self.n_train])
        solid = lengths >= lengths[-1] * 1e-6
        return (products @ axes[:, solid] / np.sqrt(np.maximum(lengths[solid], 1e-12))).astype(np.float32)

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        """From a column per class (or one for a quantity) to a prediction: a quantity, a margin or a class."""
        if self.n_classes > 2:
            return outputs.argmax(axis=1)
        return outputs[:, 1] - outputs[:, 0] if self.n_classes else outputs[:, 0]
