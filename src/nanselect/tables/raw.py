"""A table as its source gave it, before any cell is repaired."""

from dataclasses import dataclass, field

import pandas as pd

from nanselect.errors import InputError
from nanselect.tables.names import listing, unique_names


@dataclass
class RawTable:
    """Any data frame, given unique string names and plain row numbers. The caller's frame is left as it was."""

    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    decimal: str | None = None  # the decimal mark, where the reader saw evidence of it

    def __post_init__(self) -> None:
        if not isinstance(self.frame, pd.DataFrame):
            raise InputError(f"The input must be a data frame, not {type(self.frame).__name__}.")
        frame = self.frame.copy(deep=False)
        if any(name is not None and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)  # a named index is data, often the ID or the time
        if 0 in frame.shape:
            raise InputError("The table has no rows of data." if frame.shape[1] else "The table has no columns.")
        names, renamed = unique_names(frame.columns.tolist())
        frame.columns, frame.index = pd.Index(names), pd.RangeIndex(len(frame))
        self.frame = frame
        if renamed:
            self.notes = [*self.notes, f"Numbered repeated column names: {listing(renamed)}."]
