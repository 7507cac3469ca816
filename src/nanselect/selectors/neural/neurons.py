"""Columns become input neurons."""

from dataclasses import dataclass

import numpy as np

from nanselect.preprocessing.columns import ABSENT, Columns, column_blocks, dense
from nanselect.preprocessing.scaling import Scaling

CLIP = 5.0


@dataclass(frozen=True)
class Neurons:
    values: np.ndarray  # (rows, neurons), centred, 0 for a gap
    owner: np.ndarray
    is_absence: np.ndarray


def evidence(columns: Columns, targets: np.ndarray) -> np.ndarray:
    spread = columns.one_hot()
    scores = np.zeros(len(spread.owner))
    for span, block in column_blocks(spread.values):
        scaled = Scaling.standard(block).apply(block).clip(-CLIP, CLIP)
        scores[span] = ((targets.T @ scaled) ** 2).sum(axis=0) / len(scaled)
    best = np.zeros(columns.n_columns)
    np.maximum.at(best, spread.owner, scores)
    return best


def make_neurons(columns: Columns, targets: np.ndarray) -> Neurons:
    spread = columns.one_hot()
    raw = dense(spread.values)
    values = Scaling.standard(raw).apply(raw).clip(-CLIP, CLIP)
    gaps = np.isnan(raw).astype(np.float32)
    gaps = Scaling.standard(gaps).apply(gaps)
    told = np.flatnonzero(((targets.T @ gaps) ** 2).max(axis=0) / len(gaps) > 20)
    return Neurons(
        np.hstack([values, gaps[:, told]]),
        np.r_[spread.owner, spread.owner[told]],
        np.r_[spread.level == ABSENT, np.ones(len(told), dtype=bool)],
    )
