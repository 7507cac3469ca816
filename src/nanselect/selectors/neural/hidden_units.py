"""Pruning of hidden units, by the same rule as inputs."""

import numpy as np
import torch
from torch import Tensor

from nanselect.selectors.neural.network import Ensemble
from nanselect.selectors.neural.surgeon import Surgeon, curvature_root

MIN_WIDTH = 4
MAX_CUT = 0.5  # of a layer at once, so that training can mend the rest before more go
RIDGE = 1e-3  # relative to the units' mean variance


def prune_hidden_units(network: Ensemble, errors: list[Tensor], budget: float) -> None:
    """Narrow each hidden layer for as long as that raises the members' mean loss by less than `budget`.

    `errors` are the random errors carried back from the network's last forward pass. All members stay equally wide.
    """
    weights, biases = list(network.weights), list(network.biases)
    stays = []
    for layer, hidden in enumerate(network.hidden):
        means = hidden.mean(dim=2, keepdim=True)
        covariances = (hidden - means) @ (hidden - means).mT / hidden.shape[2]
        variances = covariances.diagonal(dim1=1, dim2=2)
        variances += RIDGE * variances.mean(dim=1, keepdim=True) + 1e-12
        effects = weights[layer].mT @ curvature_root(errors[layer + 1])
        surgeons = [Surgeon(*member) for member in zip(effects, covariances, strict=True)]
        _cut(surgeons, hidden.shape[1], budget)
        folded = torch.stack([s.fold(w.T).T for s, w in zip(surgeons, weights[layer], strict=True)])
        biases[layer + 1] = biases[layer + 1] + (weights[layer] - folded) @ means
        weights[layer] = folded
        spared = np.array([np.delete(np.arange(hidden.shape[1]), surgeon.gone) for surgeon in surgeons])
        stays.append(torch.from_numpy(spared).to(hidden.device)[:, :, None])

    first = network.first.view(len(network.first), network.members, -1)
    network.first = first.take_along_dim(stays[0].permute(2, 0, 1), dim=2).flatten(1)
    for layer, units in enumerate(stays):
        biases[layer] = biases[layer].take_along_dim(units, dim=1)
        weights[layer] = weights[layer].take_along_dim(units.mT, dim=2)
        if layer:
            weights[layer - 1] = weights[layer - 1].take_along_dim(units, dim=1)
    network.set_later_layers(weights, biases)


def _cut(surgeons: list[Surgeon], width: int, budget: float) -> None:
    for _ in range(min(int(width * MAX_CUT), width - MIN_WIDTH)):
        costs = np.array([surgeon.costs() for surgeon in surgeons])
        budget -= costs.min(axis=1).mean()
        if budget < 0:
            return
        for surgeon, unit in zip(surgeons, costs.argmin(axis=1), strict=True):
            surgeon.remove(int(unit))
