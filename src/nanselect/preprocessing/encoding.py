"""A table of numbers and text becomes `Columns`."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from nanselect.errors import InputError
from nanselect.preprocessing.columns import Columns
from nanselect.preprocessing.user_input import Table, float_type
from nanselect.stats.matrices import ABSENT, Matrix, dense, observed_range

MAX_LEVELS = 64  # rarer levels than these, and those seen once, share the last code


@dataclass(frozen=True)
class Encoding:
    """Which columns are text, and their levels, as learned from training rows."""

    levels: dict[int, list[str]]

    @classmethod
    def fit(cls, table: Table) -> "Encoding":
        if not isinstance(table, pd.DataFrame):
            return cls({})
        text = [position for position, dtype in enumerate(table.dtypes) if not types.is_numeric_dtype(dtype)]
        return cls({position: _common_levels(table.iloc[:, position]) for position in text})

    def transform(self, table: Table, positions: np.ndarray | None = None) -> Columns:
        """Encode the columns at `positions` (all by default), copying at most once."""
        if positions is None or np.array_equal(positions, np.arange(table.shape[1])):
            positions = np.arange(table.shape[1])
        else:
            table = table.iloc[:, positions] if isinstance(table, pd.DataFrame) else table[:, positions]
        counts = np.zeros(len(positions), dtype=int)
        if not isinstance(table, pd.DataFrame):
            return Columns(table, counts)
        table = table.copy(deep=False)
        for place in np.flatnonzero(np.isin(positions, list(self.levels))):
            levels = self.levels[positions[place]]
            table.isetitem(place, level_codes(table.iloc[:, place], levels).astype(np.int8))
            counts[place] = len(levels) + 2
        return Columns(_frame_values(table), counts)

    def usable(self, table: Table) -> np.ndarray:
        """Positions of the columns that could tell rows apart: not empty, constant or all-distinct text."""
        if not isinstance(table, pd.DataFrame):
            return np.flatnonzero(_varies(table, range(table.shape[1])))
        usable = np.zeros(table.shape[1], dtype=bool)
        numeric = np.setdiff1d(np.arange(table.shape[1]), list(self.levels))
        if len(numeric):
            usable[numeric] = _varies(self.transform(table, numeric).values, table.columns[numeric])
        for position, levels in self.levels.items():
            usable[position] = bool(levels) and np.ptp(level_codes(table.iloc[:, position], levels)) > 0
        return np.flatnonzero(usable)


def take_rows(table: Table, rows: np.ndarray) -> Table:
    return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]


def _common_levels(column: pd.Series) -> list[str]:
    counts = level_counts(column)
    repeated = sorted(level for level, count in counts.items() if count > 1)
    return sorted(sorted(repeated, key=counts.__getitem__, reverse=True)[:MAX_LEVELS])


def level_counts(column: pd.Series) -> Counter[str]:
    places, distinct = pd.factorize(column)
    counts: Counter[str] = Counter()
    for level, count in zip(distinct.tolist(), np.bincount(places[places >= 0]).tolist(), strict=True):
        counts[str(level)] += count
    return counts


def level_codes(column: pd.Series, levels: list[str]) -> np.ndarray:
    """`ABSENT` for a gap, then a code for each of `levels`, then one for any other level."""
    places, distinct = pd.factorize(column)
    known = {level: code for code, level in enumerate(levels, start=1)}
    codes = [known.get(str(level), len(levels) + 1) for level in distinct.tolist()]
    return np.array([*codes, ABSENT])[places]  # a gap's place is -1


def _frame_values(frame: pd.DataFrame) -> np.ndarray:
    dtypes = set(frame.dtypes)
    if all(isinstance(dtype, np.dtype) for dtype in dtypes):
        return frame.to_numpy(float_type(dtypes))
    return frame.to_numpy(np.float64, na_value=np.nan)


def _varies(values: Matrix, names: Any) -> np.ndarray:
    if isinstance(values, np.ndarray):
        # Usually the first rows settle it, and one finite sum rules out infinity: a third of the cost of the range.
        with np.errstate(all="ignore"):
            varies = np.ptp(values[:32], axis=0) > 0
            if varies.all() and np.isfinite(np.ones(len(values), values.dtype) @ values).all():
                return varies
    low, high = observed_range(values)
    if len(infinite := np.flatnonzero(np.isinf(low) | np.isinf(high))):
        raise InputError(f"Column {names[infinite[0]]!r} contains infinity. Replace it with NaN or a number.")
    varies = low < high
    # One value or a gap, like a ticked box, still tells rows apart.
    flat = np.flatnonzero(low == high)
    single = values[:, flat]
    gaps = np.isnan(single) if isinstance(single, np.ndarray) else single != single
    varies[flat] = dense(gaps.sum(axis=0)) > 0
    return varies
