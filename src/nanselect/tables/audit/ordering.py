"""Rows that follow one another in time, so that folds must train on the past only."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nanselect.errors import InputError
from nanselect.tables.audit.profile import Profile, spread_out, standardised
from nanselect.tables.names import quoted, words
from nanselect.targets.inference import LabelledTarget

CLOCK_NAMES = {"time", "timestamp", "datetime", "date", "year", "week", "day", "period", "timestep", "time step"}
PERSONAL_DATES = {"birth", "birthdate", "birthday", "born", "dob"}
MIN_MOMENTS = 10
FORWARD = "so each fold trains on earlier rows and is scored on later ones."


@dataclass(frozen=True)
class Order:
    codes: np.ndarray  # in time order; -1 for a row without a time
    position: int | None  # None for the order of the rows themselves
    reason: str


def row_order(n_rows: int) -> Order:
    return Order(np.arange(n_rows), None, f"The rows are taken to be in time order, {FORWARD}")


def given_order(profile: Profile, position: int) -> Order:
    column = profile.frame.iloc[:, position]
    if profile.kinds[position] == "other":
        # Text of one pattern, such as 2024-Q1 or 08:30, sorts as time does; "March" and "week 10" do not.
        distinct = pd.Series(column.dropna().unique()).astype("str")
        if distinct.str.replace(r"\d", "0", regex=True).nunique() > 1 or distinct.str.match(r"(?!\d{4}).*\d{4}").any():
            raise InputError(f"time={column.name!r} needs dates or numbers, but it holds {quoted(distinct.iloc[0])}.")
    codes = pd.factorize(column, sort=True)[0]
    if codes.max() < 1:
        raise InputError(f"time={column.name!r} needs at least two different times.")
    return Order(codes, position, f"{column.name!r} orders the rows in time, {FORWARD}")


def find_order(
    profile: Profile, usable: np.ndarray, target: LabelledTarget | None, *, grouped: bool
) -> tuple[Order | None, list[str]]:
    """The column that clearly makes the rows a series in time, or else warnings about weaker signs of one."""
    warnings = []
    for position in _clocks(profile, usable):
        name, codes = profile.name(position), pd.factorize(profile.frame.iloc[:, position], sort=True)[0]
        if codes.max() + 1 < MIN_MOMENTS or np.mean(codes < 0) > 0.05:
            continue
        moves = np.diff(codes[codes >= 0])
        forward, back = moves[moves > 0], -moves[moves < 0]
        one_series = max(forward.sum(), back.sum()) > 10 * min(forward.sum(), back.sum())
        # Each shop's series in turn. Among subjects that are held out whole, this is only the order of their visits.
        several = profile.kinds[position] == "date" and not grouped and len(forward) > 20 * len(back)
        if one_series or several:
            return Order(codes, position, f"The rows are in order of {name!r}, {FORWARD}"), []
        if profile.kinds[position] != "date" or grouped or target is None:
            continue
        shuffled = np.random.default_rng(0).permutation(
            len(target.target.values)
        )  # the file may be sorted by the target
        in_time = shuffled[np.argsort(codes[target.labelled][shuffled], kind="stable")]
        values = (
            target.target.values
            if target.target.task == "regression"
            else target.target.values == np.bincount(target.target.values).argmax()
        )
        persistence = _persistence(values[in_time, None].astype(float))[0]
        if persistence > max(0.5, 4 / np.sqrt(len(values))):
            return Order(codes, position, f"Rows that are close in {name!r} have much the same target, {FORWARD}"), []
        if persistence > max(0.15, 4 / np.sqrt(len(values))):
            warnings.append(
                f"The target drifts with {name!r}. To score on later rows than those trained on, set time={name}."
            )
    if not warnings and not grouped and _neighbours_alike(profile, usable, target):
        warnings.append(
            "Neighbouring rows are much alike, as in a series in time or in replicates, so random folds may flatter "
            "the score. If the rows are in time order, set time=rows; if they share subjects, set groups=COLUMN."
        )
    return None, warnings


def _clocks(profile: Profile, usable: np.ndarray) -> list[int]:
    dates = np.flatnonzero(usable & (profile.kinds == "date")).tolist()
    named = usable & (profile.kinds == "number") & profile.frame.columns.str.lower().isin(CLOCK_NAMES)
    return [p for p in dates if PERSONAL_DATES.isdisjoint(words(profile.name(p)))] + np.flatnonzero(named).tolist()


def _persistence(values: np.ndarray) -> np.ndarray:
    """Each column's correlation with itself one row later."""
    values = standardised(values)
    return (values[1:] * values[:-1]).mean(axis=0)


def _neighbours_alike(profile: Profile, usable: np.ndarray, target: LabelledTarget | None) -> bool:
    positions = spread_out(np.flatnonzero(usable & (profile.kinds == "number")), 30)
    rows = (np.arange(len(profile.frame)) if target is None else np.flatnonzero(target.labelled))[:5000]
    if len(positions) < 3 or len(rows) < 50:
        return False
    values = pd.DataFrame(profile.numbers(positions, rows)).rank()
    if target is not None:  # sorting by the target also makes neighbours alike, and does no harm
        labels = target.target.values[: len(rows)]
        bins = (
            labels
            if target.target.task == "classification"
            else np.searchsorted(np.sort(labels), labels) * 10 // len(rows)
        )
        values -= values.groupby(bins).transform("mean")
    return bool(np.quantile(_persistence(values.to_numpy()), 0.75) > 0.7)
