"""The noise added to the input neurons in training. Its shape decides what the network may lean on."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nanselect.selectors.neural.hyperparameters import Hyperparameters
from nanselect.selectors.neural.rows import means_by_label
from nanselect.selectors.neural.runtime import Runtime

MAX_SUBJECTS = 2000
UNSEEN_QUIRKS = 0.7  # new subjects also differ in ways that the known ones do not span, so each neuron varies alone too
UNLIKE = 0.25  # below this a correlation counts as 0, which spares the processor slow subnormal numbers
SHARED = 0.9  # the rest of the noise is a neuron's own, so a near copy still ranks above a useless column


@dataclass(frozen=True)
class Noise:
    pool: Tensor  # (rows, neurons)
    covariance: Tensor  # of the pool
    ridge: Tensor  # the further covariance that a stand-in for a removed column is taken to have

    @classmethod
    def draw(cls, correlation: Tensor, quirks: Tensor | None, settings: Hyperparameters, runtime: Runtime) -> "Noise":
        """Gaussian noise on each neuron, plus random mixtures of the subjects' `quirks`.

        Neurons that are nearly the same get nearly the same noise. If not, the network would keep both to average it.
        The ninth power of a correlation keeps its sign, and takes 0.99 to 0.91, 0.9 to 0.39 and 0.7 to 0.04.
        """
        rows = 3 * settings.probe
        likeness = SHARED * torch.where(correlation.abs() > UNLIKE, correlation, 0).pow(3).pow(3)
        likeness.fill_diagonal_(1)
        pool = runtime.normal(rows, len(likeness)) @ (settings.noise * torch.linalg.cholesky(likeness).T)
        covariance = settings.noise**2 * likeness
        if quirks is not None:
            pool.addmm_(runtime.normal(rows, len(quirks)), quirks)
            covariance.addmm_(quirks.T, quirks)
        return cls(pool, covariance, settings.ridge * likeness)


def subject_quirks(
    inputs: Tensor, groups: np.ndarray, signal: np.ndarray, weights: np.ndarray, runtime: Runtime
) -> Tensor:
    """Q such that Q'Q is the covariance of what sets subjects apart, beyond their target.

    Noise of that covariance makes every row look like a new subject's, so learning the subjects stops paying.
    """
    values = inputs.cpu().numpy()
    weighted = (signal * weights[:, None]).astype(np.float32).T
    slopes = np.linalg.lstsq(weighted @ signal, weighted @ values, rcond=1e-4)[0]
    quirks = means_by_label(values, groups, weights) - means_by_label(signal, groups, weights) @ slopes
    sizes = np.unique(groups, return_counts=True)[1]
    quirks *= np.sqrt(1 - 1 / sizes)[:, None]  # a single row shows nothing of its subject
    sample = runtime.rng.permutation(len(quirks))[:MAX_SUBJECTS]
    quirks = quirks[sample] / np.sqrt(len(sample))
    return runtime.tensor(np.vstack([quirks, UNSEEN_QUIRKS * np.diag(np.linalg.norm(quirks, axis=0))]))
