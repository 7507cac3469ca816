"""A split that the user has made already: a column that marks it, or a second file."""

from typing import Any

import numpy as np
import pandas as pd

from nanselect.errors import InputError
from nanselect.tables.audit.roles import AuditedTable, audit_table
from nanselect.tables.blocks import with_zero_columns
from nanselect.tables.names import listing, resolve
from nanselect.tables.raw import RawTable

MARKER = "held out"
TRAINING_WORDS = ("train", "training", "0", "0.0", "false", "no")


def append_held_out(training: RawTable, held_out: RawTable) -> RawTable:
    """One table of both files' rows, with a column `MARKER` that tells them apart."""
    frames = [training.frame, held_out.frame]
    marks = np.repeat(["train", "test"], [len(frame) for frame in frames])
    if all(isinstance(frame.dtypes.iloc[0], pd.SparseDtype) for frame in frames):
        frames = [
            with_zero_columns(one, other.columns.difference(one.columns)) for one, other in (frames, frames[::-1])
        ]
    if differing := frames[0].columns.symmetric_difference(frames[1].columns).tolist():
        raise InputError(f"The holdout file must have the input's columns, but only one has {listing(differing)}.")
    both = pd.concat([pd.concat(frames, ignore_index=True), pd.Series(marks, name=MARKER)], axis=1)
    return RawTable(both, list(dict.fromkeys(training.notes + held_out.notes)), training.decimal or held_out.decimal)


def audit_with_holdout(frame: pd.DataFrame, holdout: str | int, **roles: Any) -> tuple[AuditedTable, np.ndarray]:
    """The audit of the other columns, and which of the frame's rows are held out."""
    marker = resolve([holdout], frame.columns, "holdout column or file")[0]
    held_out = _held_out_rows(frame[marker])
    audited = audit_table(frame.drop(columns=marker), **roles | {"time": roles["time"] or "none"})
    audited.findings.excluded[marker] = "marks the held-out rows"
    audited.findings.split_reason = f"The {held_out.sum():,} rows given as the holdout are scored."
    if audited.groups is not None:
        audited.findings.split_reason += " Rows of their groups, or copies of them, are kept out of training."
    return audited, held_out


def _held_out_rows(marks: pd.Series) -> np.ndarray:
    """Rows marked "train" (or 0, false, no) are for training; any other mark holds a row out."""
    held_out = ~marks.astype("str").str.lower().isin(TRAINING_WORDS).to_numpy()
    if held_out.all() or not held_out.any() or marks.isna().any():
        found = listing(marks.astype("str").fillna("a gap").unique())
        raise InputError(f"holdout needs 'train' in some rows and another word in the rest, but it has {found}.")
    return held_out
