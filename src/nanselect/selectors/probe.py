"""A quick model that judges sets of columns: ridge regression on straight lines plus a Gaussian kernel.

The kernel sees curves and interactions. Unlike a forest, it suffers from useless columns, so they show in its score.
"""

import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve
from scipy.special import ndtri
from scipy.stats import rankdata

from nanselect.preprocessing.columns import Columns
from nanselect.stats.matrices import dense

LANDMARKS = 150  # the rows on which the kernel is centred; the cost grows with their square
JITTER = 1e-3  # keeps the system solvable where landmarks coincide


def probe_inputs(columns: Columns) -> tuple[np.ndarray, np.ndarray]:
    """Inputs of shape (rows, inputs), and the column behind each. They take no account of the target.

    A number becomes its normal score, with 0 for a gap. A level of text, and absence, become centred indicators.
    """
    spread = columns.one_hot()
    values = dense(spread.values)
    is_number = spread.level < 0
    gaps = np.isnan(values)
    ranks = rankdata(np.where(gaps, np.inf, values), axis=0)
    scores = ndtri(np.where(gaps, 0.5, ranks / (np.count_nonzero(~gaps, axis=0) + 1)))
    has_gaps = gaps.any(axis=0)
    inputs = np.hstack([np.where(is_number, scores, values), gaps[:, has_gaps]])
    return inputs - inputs.mean(axis=0), np.r_[spread.owner, spread.owner[has_gaps]]


def predict(known: np.ndarray, outputs: np.ndarray, weights: np.ndarray, new: np.ndarray) -> np.ndarray:
    """How far above or below the mean of `outputs` the `new` rows should lie. The `known` rows are in random order."""
    scale = np.sqrt(np.square(known).sum(axis=1).mean()) or 1.0
    rows = np.vstack([known, new]) / scale
    landmarks = rows[: min(LANDMARKS, len(known))]
    distances = np.square(rows).sum(axis=1)[:, None] + np.square(landmarks).sum(axis=1) - 2 * rows @ landmarks.T
    kernel = np.exp(-distances)
    penalty = block_diag(np.eye(rows.shape[1]), kernel[: len(landmarks)] + JITTER * np.eye(len(landmarks)))

    features = np.hstack([rows, kernel])
    features -= weights @ features[: len(known)] / weights.sum()
    root_weights = np.sqrt(weights / weights.mean())[:, None]
    weighted = features[: len(known)] * root_weights
    coefficients = cho_solve(cho_factor(weighted.T @ weighted + penalty), weighted.T @ (outputs * root_weights))
    return features[len(known) :] @ coefficients
