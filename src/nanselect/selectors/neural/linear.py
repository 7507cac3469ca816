"""The ensemble's member without hidden layers.

Trained on noisy inputs, such a network converges to a ridge regression, so its weights are solved for and not trained.
With few rows they are steadier than those of the other members, whose training ends wherever its last batches left it.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

FULL_PENALTY_NEURONS = 20  # fewer inputs leave less room to overfit, so the penalty falls with their number
PENALTY_POWER = 0.7
MAX_PENALTY_GROWTH = 2.0


@dataclass(frozen=True)
class LinearMember:
    covariance: Tensor  # of the input neurons
    with_signal: Tensor  # their covariance with the target's signal, of shape (neurons, outputs)
    penalty: Tensor  # the covariance of the noise that this member meets

    def weights(self) -> Tensor:
        """Of shape (neurons, outputs). The signal is standardised, so these are also the surgeon's effects."""
        growth = min(len(self.covariance) / FULL_PENALTY_NEURONS, MAX_PENALTY_GROWTH) ** PENALTY_POWER
        root = torch.linalg.cholesky(self.covariance + growth * self.penalty)
        return torch.cholesky_solve(self.with_signal, root)

    def keep(self, neurons: Tensor) -> "LinearMember":
        return LinearMember(among(self.covariance, neurons), self.with_signal[neurons], among(self.penalty, neurons))


def among(matrix: Tensor, neurons: Tensor) -> Tensor:
    """The rows and columns of a square matrix that belong to `neurons`."""
    return matrix.index_select(0, neurons).index_select(1, neurons)
