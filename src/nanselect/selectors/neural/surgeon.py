"""Removal of the inputs that the others can best replace, by the optimal brain surgeon's rule."""

import numpy as np
import torch
from torch import Tensor


def curvature_root(errors: Tensor) -> Tensor:
    """Per member, R such that R R' is the second moment of `errors`, of shape (members, units, rows)."""
    fisher = (errors @ errors.mT).double() / errors.shape[2]
    diagonal = fisher.diagonal(dim1=1, dim2=2)
    diagonal += 1e-4 * diagonal.mean() + 1e-20
    return torch.linalg.cholesky(fisher).float()


def remove_columns(
    weights: Tensor, root: Tensor, covariance: Tensor, owner: np.ndarray, protected: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Remove `count` columns one by one, folding their neurons' `weights` into the others' in place.

    Returns the columns in order of leaving, and each neuron's cost when it left or, if it stays, now.
    """
    members = len(root)
    effect = (weights.view(len(weights), members, -1).transpose(0, 1) @ root).transpose(0, 1).flatten(1).cpu().numpy()
    precision = torch.cholesky_inverse(torch.linalg.cholesky(covariance)).cpu().numpy()
    spare = precision.diagonal().copy()
    columns, owner = np.unique(owner, return_inverse=True)
    barred = np.where(np.isin(columns, protected), np.inf, 0)
    factors, gone, left = np.zeros_like(precision), [], []
    costs = np.zeros(len(owner))
    moving = torch.from_numpy(effect)
    for _ in range(count):
        now = np.einsum("ij,ij->i", effect, effect) / np.maximum(spare, 1e-12) / (2 * members)
        column = int(np.argmin(np.bincount(owner, now) + barred))
        barred[column] = np.inf
        left.append(column)
        for neuron in np.flatnonzero(owner == column):
            costs[neuron] = now[neuron]
            done = len(gone)
            direction = precision[neuron] - factors[:done, neuron] @ factors[:done]
            factors[done] = direction / np.sqrt(direction[neuron])
            spare -= factors[done] ** 2
            moving.addr_(torch.from_numpy(direction / direction[neuron]), moving[neuron].clone(), alpha=-1)
            gone.append(neuron)
    if gone:
        fold = np.linalg.solve(precision[np.ix_(gone, gone)], precision[gone])
        weights -= torch.from_numpy(fold.T).to(weights) @ weights[gone]
    stays = ~np.isin(owner, left)
    costs[stays] = (np.einsum("ij,ij->i", effect, effect) / np.maximum(spare, 1e-12) / (2 * members))[stays]
    return columns[left], costs
