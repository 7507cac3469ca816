"""Finding a table's columns by name, whatever library the table is from and whatever type the names have."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from nanselect.errors import InputError, unknown

Keep = Sequence[str | int] | str | int | None


def column_names(X: Any) -> list[str] | None:
    """The names of a pandas, Polars or Arrow table's columns, as text. An array has none."""
    names = getattr(X, "column_names", None) if not hasattr(X, "iloc") else None
    names = getattr(X, "columns", None) if names is None else names
    return None if names is None else [str(name) for name in names]


def are_positions(names: list[str]) -> bool:
    """Whether these are the names that pandas gives to columns that have none."""
    return all(name == str(position) for position, name in enumerate(names))


def find_kept(keep: Keep, names: list[str] | None, n_columns: int, numbers_are_names: bool) -> np.ndarray:
    """The positions of the columns in `keep`. A whole number is a position, unless a column has it for a name."""
    entries: Any = [] if keep is None else [keep] if isinstance(keep, str | Integral) else keep
    names = names or []
    positions = []
    for entry in entries:
        is_number = isinstance(entry, Integral)
        if str(entry) in names and (numbers_are_names or not is_number):
            positions.append(names.index(str(entry)))
        elif is_number and 0 <= int(entry) < n_columns:
            positions.append(int(entry))
        else:
            raise unknown("column in keep", entry, names)
    return np.array(list(dict.fromkeys(positions)), dtype=int)


def find_chosen(chosen: np.ndarray, fitted_names: list[str], names: list[str]) -> np.ndarray:
    """Where the columns that were at the positions `chosen` are in a new table with these `names`."""
    if names == fitted_names:
        return chosen
    wanted = [fitted_names[position] for position in chosen]
    places = {name: position for position, name in enumerate(names)}
    if lacking := [name for name in wanted if name not in places]:
        if len(names) == len(fitted_names) and are_positions(fitted_names):
            return chosen
        raise InputError(f"The table lacks the chosen column {', '.join(map(repr, lacking))}.")
    if repeated := [name for name in wanted if names.count(name) > 1 or fitted_names.count(name) > 1]:
        raise InputError(f"Several columns are called {repeated[0]!r}, so the chosen one cannot be found by name.")
    return np.array([places[name] for name in wanted], dtype=int)
