"""Which columns are candidates, which rows can be scored, how to split them, and what to beware of."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import BaseModel

from nanselect.errors import InputError
from nanselect.stats.extremes import is_ruled_by_extremes
from nanselect.tables.audit.exclusions import find_identifiers, find_unusable
from nanselect.tables.audit.grouping import Groups, find_copies, find_groups, given_groups
from nanselect.tables.audit.leaks import describe_absence, find_determining
from nanselect.tables.audit.ordering import Order, find_order, given_order, row_order
from nanselect.tables.audit.profile import Profile
from nanselect.tables.blocks import select_columns
from nanselect.tables.names import counted, listing, resolve
from nanselect.targets.base import Task
from nanselect.targets.inference import LabelledTarget, encode_target

OFF = ("none", "false")
ROW_ORDER = "rows"


class Findings(BaseModel):
    target: str | None
    task: Task
    keep: list[str]
    excluded: dict[str, str]  # column: reason
    groups_from: str | None  # None also where the groups are copies of rows
    time_from: str | None  # None also where time is the order of the rows
    unit: str  # completes "a new ..."
    split_reason: str
    rows_read: int
    rows_left_out: dict[str, int]  # reason: count
    determined_by: list[str]
    warnings: list[str]


@dataclass
class AuditedTable:
    """All but `findings` have one entry for each row that can be scored."""

    features: pd.DataFrame
    y: pd.Series | None
    groups: np.ndarray | None  # codes from 0
    time: np.ndarray | None  # codes from 0, in time order
    findings: Findings
    scored: np.ndarray  # a mask over the rows of the table that was audited


@np.errstate(over="ignore")  # a range too wide for a float fails every test, as it should
def audit_table(
    frame: pd.DataFrame,
    *,
    target: str | int | None,
    groups: str | int | None = None,
    time: str | int | None = None,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    task: str = "auto",
) -> AuditedTable:
    """Audit a repaired table. Columns are given by name, or by position: 1 is the first and -1 the last.

    `groups` and `time` are looked for when None, and off when "none"; `time="rows"` takes the order of the rows.
    `keep` overrides an exclusion. The target can make the split stricter or raise a warning, but drops no column.
    """
    names = frame.columns
    target_at = None if target is None else _position(target, names, "target")
    by_row = str(time).lower() == ROW_ORDER and str(time) not in names
    groups_at = None if groups is None or _is_off(groups, names) else _position(groups, names, "groups column")
    time_at = None if time is None or by_row or _is_off(time, names) else _position(time, names, "time column")
    ignored, kept = (names.get_indexer(resolve(wanted, names, "column")).tolist() for wanted in (ignore, keep))
    for role, positions in ("groups", [groups_at]), ("time", [time_at]), ("keep", kept):
        if target_at is not None and target_at in positions:
            raise InputError(f"{names[target_at]!r} is the target, so it cannot also be in {role}.")
    if both := sorted(set(ignored) & set(kept)):
        raise InputError(f"{listing(names[both])} cannot be in both ignore and keep.")

    y = None if target_at is None else _labels(frame.iloc[:, target_at])
    encoded = None if y is None else _encode(y, task)
    profile = Profile.of(frame)
    unusable, identifiers = find_unusable(profile), find_identifiers(profile)
    for position in kept:
        if unusable.get(position) in ("empty", "constant"):
            raise InputError(f"{names[position]!r} is {unusable[position]}, so it cannot be in keep.")
    excluded = identifiers | unusable

    # An ignored column can still show who the subjects are, or when a row was taken.
    evidence = _all_but(len(names), [target_at, *(p for p, reason in unusable.items() if reason != "a date")])
    grouping = None if groups_at is None else given_groups(profile, groups_at)
    if groups is None:
        grouping = find_groups(profile, set(identifiers), evidence & _all_but(len(names), [time_at]), encoded)
    order = row_order(len(frame)) if by_row else None if time_at is None else given_order(profile, time_at)
    warnings: list[str] = []
    if time is None:
        order, warnings = find_order(profile, evidence, encoded, grouped=grouping is not None)
    if grouping is not None and grouping.position is not None:
        excluded[grouping.position] = "identifies the groups that are held out whole"
    if order is not None and order.position is not None:
        excluded[order.position] = "orders the rows in time"
    # Copies are a fact about the file, so they are found before the user's choice of columns applies.
    if groups is None and grouping is None and order is None:
        grouping = find_copies(profile, _all_but(len(names), [target_at, *excluded]))
    excluded |= dict.fromkeys(ignored, "listed in ignore")
    excluded = {position: excluded[position] for position in sorted(excluded.keys() - {target_at, *kept})}
    candidates = _all_but(len(names), [target_at, *excluded])
    if not candidates.any():
        reasons = listing(f"{names[position]}: {reason}" for position, reason in excluded.items()) if excluded else ""
        raise InputError("No column is left to choose from" + (f" ({reasons})." if reasons else " beside the target."))

    scored, left_out = _rows_to_score(len(frame), encoded, order)
    group_codes = None if grouping is None else pd.factorize(grouping.codes[scored])[0]
    determining: list[str] = []
    if encoded is not None:
        n_units = int(scored.sum() if group_codes is None else group_codes.max() + 1)
        determining = names[find_determining(profile, candidates, encoded, n_units)].tolist()
        warnings[:0] = _describe_determining(determining) + _describe_target(encoded)
        warnings += describe_absence(profile, candidates, encoded, None if grouping is None else grouping.codes)

    features = select_columns(frame, candidates)
    if left_out:
        features, y = features.iloc[scored], None if y is None else y[scored]
    features.index = pd.RangeIndex(len(features))
    findings = Findings(
        target=None if target_at is None else names[target_at],
        task="unsupervised" if encoded is None else encoded.target.task,
        keep=names[kept].tolist(),
        excluded=dict(zip(names[list(excluded)].tolist(), excluded.values(), strict=True)),
        groups_from=None if grouping is None or grouping.position is None else names[grouping.position],
        time_from=None if order is None or order.position is None else names[order.position],
        unit="row" if grouping is None else grouping.unit,
        split_reason=_describe_split(grouping, order, groups is None, time is None),
        rows_read=len(frame),
        rows_left_out=left_out,
        determined_by=determining,
        warnings=warnings,
    )
    return AuditedTable(
        features,
        None if y is None else _labels(y).reset_index(drop=True),
        group_codes,
        None if order is None else pd.factorize(order.codes[scored], sort=True)[0],
        findings,
        scored,
    )


def _position(name: str | int, names: pd.Index, what: str) -> int:
    return names.get_loc(resolve([name], names, what)[0])


def _is_off(setting: str | int, names: pd.Index) -> bool:
    return str(setting).lower() in OFF and str(setting) not in names


def _all_but(n_columns: int, positions: Sequence[int | None]) -> np.ndarray:
    mask = np.ones(n_columns, dtype=bool)
    mask[[position for position in positions if position is not None]] = False
    return mask


def _labels(column: pd.Series) -> pd.Series:
    """The target, dense, with class 1 called 1 whether or not the file had 1.0 or gaps."""
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if column.dtype.kind == "f" and ((column == column.round()) & (column.abs() < 2**31)).all():
        return column.astype(int)
    return column


def _encode(y: pd.Series, task: str) -> LabelledTarget:
    if y.dtype.kind == "M":
        raise InputError(f"The target {y.name!r} holds dates. Give classes or a quantity, such as a number of days.")
    try:
        target = encode_target(y, task)
    except InputError as error:
        raise InputError(str(error).replace("The target ", f"The target {y.name!r} ", 1)) from None
    if len(target.target.names) > max(0.6 * len(target.target.values), 4):
        raise InputError(
            f"The target {y.name!r} has {len(target.target.names):,} classes in {len(target.target.values):,} rows, "
            "too many to learn. If it is a quantity, set task=regression, and numbers=COLUMN if it was read as text."
        )
    return target


def _rows_to_score(
    n_rows: int, target: LabelledTarget | None, order: Order | None
) -> tuple[np.ndarray, dict[str, int]]:
    labelled = np.ones(n_rows, dtype=bool) if target is None else target.labelled
    scored = labelled if order is None else labelled & (order.codes >= 0)
    if scored.sum() < 2:
        raise InputError(f"Only {counted(scored.sum(), 'row')} can be scored; at least 2 are needed.")
    counts = {"no target": n_rows - labelled.sum(), "no time": labelled.sum() - scored.sum()}
    return scored, {reason: int(count) for reason, count in counts.items() if count}


def _describe_split(grouping: Groups | None, order: Order | None, groups_found: bool, time_found: bool) -> str:
    sentences = []
    if grouping is not None:
        sentences.append(grouping.reason + " Override with groups=none." * groups_found)
    if order is not None:
        sentences.append(order.reason + " Override with time=none." * time_found)
    if sentences:
        return " ".join(sentences)
    groups = "No column marks repeated subjects" if groups_found else "Groups are turned off"
    time = "no column orders the rows in time" if time_found else "time order is turned off"
    return f"{groups} and {time}, so rows are held out at random."


def _describe_determining(names: list[str]) -> list[str]:
    if not names:
        return []
    claim = (
        f"{listing(names)} alone determines"
        if len(names) == 1
        else f"{len(names)} columns, {listing(names)}, together determine"
    )
    return [
        f"{claim} the target, so a high score says nothing about the other columns. "
        f"To see what those can do, set ignore={';'.join(names)}."
    ]


def _describe_target(target: LabelledTarget) -> list[str]:
    if target.target.task == "regression" and is_ruled_by_extremes(target.target.values):
        wildest = target.target.values[np.abs(target.target.values - target.target.values.mean()).argmax()]
        return [
            f"A few extreme values, such as {wildest:g}, hold most of the target's variance. R² would measure little "
            "else, so the default metric is the rank correlation. Check them for typos, or predict a logarithm."
        ]
    if target.target.task != "classification" or not len(
        single := np.array(target.target.names)[np.bincount(target.target.values) == 1]
    ):
        return []
    return [f"Only one row has the class {listing(single)}: too few both to learn and to score. Check for a typo."]
