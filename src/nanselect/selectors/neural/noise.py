"""The noise added to the input neurons in training. Its shape decides what the network may lean on."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nanselect.selectors.neural.recipe import Recipe
from nanselect.selectors.neural.rows import Outcome, means_by_label
from nanselect.selectors.neural.runtime import Runtime

MAX_SUBJECTS = 2000
UNSEEN_QUIRKS = 0.7  # new subjects also differ in ways that the known ones do not span, so each neuron varies alone too
LIKENESS_POWER = 9  # odd, which keeps signs; takes a correlation of 0.99 to 0.91, 0.9 to 0.39 and 0.7 to 0.04
SHARED = 0.9  # the rest of the noise is a neuron's own, so a near copy still ranks above a useless column


@dataclass(frozen=True)
class Noise:
    pool: Tensor  # (rows, neurons)
    covariance: Tensor  # of the pool, plus the recipe's ridge

    @classmethod
    def draw(cls, correlation: Tensor, quirks: Tensor | None, recipe: Recipe, runtime: Runtime) -> "Noise":
        """Gaussian noise on each neuron, plus random mixtures of the subjects' `quirks`.

        Neurons that are nearly the same get nearly the same noise. If not, the network would keep both to average it.
        """
        rows = 3 * recipe.probe
        likeness = SHARED * torch.where(correlation.abs() > 0.25, correlation, 0) ** LIKENESS_POWER
        likeness.fill_diagonal_(1)
        pool = runtime.normal(rows, len(likeness)) @ (recipe.noise * torch.linalg.cholesky(likeness).T)
        covariance = (recipe.noise**2 + recipe.ridge) * likeness
        if quirks is not None:
            pool.addmm_(runtime.normal(rows, len(quirks)), quirks)
            covariance.addmm_(quirks.T, quirks)
        return cls(pool, covariance)


def subject_quirks(inputs: Tensor, groups: np.ndarray, outcome: Outcome, runtime: Runtime) -> Tensor:
    """Q such that Q'Q is the covariance of what sets subjects apart, beyond their target.

    Noise of that covariance makes every row look like a new subject's, so learning the subjects stops paying.
    """
    values, signal, weights = inputs.cpu().numpy(), outcome.signal, outcome.weights
    weighted = (signal * weights[:, None]).astype(np.float32).T
    slopes = np.linalg.lstsq(weighted @ signal, weighted @ values, rcond=1e-4)[0]
    quirks = means_by_label(values, groups, weights) - means_by_label(signal, groups, weights) @ slopes
    sizes = np.unique(groups, return_counts=True)[1]
    quirks *= np.sqrt(1 - 1 / sizes)[:, None]  # a single row shows nothing of its subject
    sample = runtime.rng.permutation(len(quirks))[:MAX_SUBJECTS]
    quirks = quirks[sample] / np.sqrt(len(sample))
    return runtime.tensor(np.vstack([quirks, UNSEEN_QUIRKS * np.diag(np.linalg.norm(quirks, axis=0))]))
