"""The optimal brain surgeon's rule, for whole neurons.

Removing neuron j and letting the others stand in for it raises the loss by about `w_j' G w_j / (2 P_jj)`, where `w_j`
is its outgoing weights, `G` the loss's curvature at the layer they feed, and `P` the inverse covariance of its layer.
"""

import numpy as np
import torch
from torch import Tensor


def curvature_root(errors: Tensor) -> Tensor:
    """For each member, R such that R R' is `G`: the second moment of `errors`, of shape (members, units, rows)."""
    fisher = (errors @ errors.mT).cpu().double() / errors.shape[2]  # Apple's GPUs have no float64
    diagonal = fisher.diagonal(dim1=1, dim2=2)
    diagonal += 1e-4 * diagonal.mean() + 1e-20  # keeps it positive definite under rounding
    return torch.linalg.cholesky(fisher).float().to(errors.device)


class Surgeon:
    """Removes the neurons of one layer one at a time, keeping every other's cost up to date.

    `effects` has a row `w_j' R` per neuron and is overwritten. `covariance` must be positive definite.
    """

    def __init__(self, effects: Tensor, covariance: Tensor) -> None:
        # The work is many small dependent steps, which suit a CPU whatever device trains.
        self._effects = effects.cpu().contiguous()
        self._precision = torch.cholesky_inverse(torch.linalg.cholesky(covariance)).cpu().contiguous().numpy()
        self._diagonal = self._precision.diagonal().copy()
        # The precision of the neurons that stay is `_precision - _factors' _factors`, formed a row at a time.
        self._factors = np.empty_like(self._precision)
        self.gone: list[int] = []

    def costs(self) -> np.ndarray:
        """The rise in loss from removing each neuron next; infinite for those already gone."""
        costs = torch.linalg.vector_norm(self._effects, dim=1).numpy() ** 2 / np.maximum(2 * self._diagonal, 1e-12)
        costs[self.gone] = np.inf
        return costs

    def novelty(self) -> np.ndarray:
        """The variance of each neuron that the others cannot supply."""
        return 1 / np.maximum(self._diagonal, 1e-12)

    def remove(self, neuron: int) -> None:
        factors = self._factors[: len(self.gone)]
        row = self._precision[neuron] - factors[:, neuron] @ factors
        self._factors[len(self.gone)] = factor = row / np.sqrt(row[neuron])
        self._diagonal -= factor**2
        self._effects.addr_(torch.from_numpy(row / row[neuron]), self._effects[neuron].clone(), alpha=-1)
        self.gone.append(neuron)

    def fold(self, weights: Tensor) -> Tensor:
        """`weights`, a row per neuron, with the removed rows at 0 and their work handed to the others."""
        rows = self._precision[self.gone]
        stand_ins = np.linalg.solve(rows[:, self.gone], rows)
        return weights - torch.from_numpy(stand_ins.T).to(weights) @ weights[self.gone]
