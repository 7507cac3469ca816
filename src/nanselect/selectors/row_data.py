"""The per-row arguments of `fit`, checked and turned into numbers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nanselect.errors import InputError
from nanselect.stats.rows import lone_rows_as_groups
from nanselect.targets.base import Task
from nanselect.targets.inference import encode_target


@dataclass(frozen=True)
class RowData:
    """Target, weights, groups and time of the rows in `used`."""

    used: np.ndarray
    unlabelled: np.ndarray
    task: Task
    y: np.ndarray
    weights: np.ndarray | None
    groups: np.ndarray | None
    time: np.ndarray | None

    @classmethod
    def check(
        cls,
        n_rows: int,
        y: ArrayLike | None,
        task: str,
        groups: ArrayLike | None,
        weights: ArrayLike | None,
        time: ArrayLike | None,
    ) -> "RowData":
        if n_rows < 2:
            raise InputError("Columns cannot be ranked from 1 sample: at least 2 rows are needed.")
        encoded = None if y is None else encode_target(y, task)
        target = None if encoded is None else encoded.target
        labelled = np.ones(n_rows, dtype=bool) if encoded is None else _per_row("y", encoded.labelled, n_rows)
        weight = np.ones(n_rows) if weights is None else _per_row("sample_weight", weights, n_rows).astype(float)
        if not np.isfinite(weight).all() or weight.min() < 0 or not weight[labelled].any():
            raise InputError("sample_weight must be finite and not negative, and not all weights can be zero.")
        used = np.flatnonzero(labelled & (weight > 0))
        values = np.zeros(len(used)) if target is None else target.values[weight[labelled] > 0]
        if target is not None and len(used) < labelled.sum():
            values = encode_target(values, target.task).target.values  # a class may have lost all its rows
        return cls(
            used=used,
            unlabelled=np.flatnonzero(~labelled & (weight > 0)),
            task="unsupervised" if target is None else target.task,
            y=values,
            weights=None if weights is None else weight[used],
            groups=None if groups is None else _group_codes(_per_row("groups", groups, n_rows)[used]),
            time=None if time is None else _time_codes(_per_row("time", time, n_rows)[used]),
        )


def _per_row(name: str, values: ArrayLike, n_rows: int) -> np.ndarray:
    array = np.asarray(values)
    if array.shape != (n_rows,):
        raise InputError(f"{name} needs one entry for each of the {n_rows} rows, but its shape is {array.shape}.")
    return array


def _group_codes(groups: np.ndarray) -> np.ndarray:
    """A row with no subject is a subject of its own."""
    return lone_rows_as_groups(pd.factorize(groups)[0])


def _time_codes(time: np.ndarray) -> np.ndarray:
    codes = pd.factorize(time, sort=True)[0]
    if codes.min() < 0:
        raise InputError(f"time is missing in {(codes < 0).sum()} rows, so they cannot be put in order.")
    return codes
