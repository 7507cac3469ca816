"""Rows and columns of a sheet or text file that are not data: empty ones, repeated headers and totals."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from nanselect.tables.blocks import select_columns
from nanselect.tables.names import counted
from nanselect.tables.numbers import is_number
from nanselect.tables.options import ReadOptions
from nanselect.tables.read.layout import HEAD_COLUMNS, Layout

TOTAL = re.compile(
    r"(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt|mean|average|合计|合計|итого)( ?\(.*\))?:?", re.I
)


def trim(frame: pd.DataFrame, layout: Layout, options: ReadOptions) -> tuple[pd.DataFrame, list[str]]:
    """Name the columns; drop unnamed empty ones, and rows that are not data."""
    notes = list(layout.notes)
    names = layout.names or [""] * layout.width
    # Without a header, only a last column can go: names are positions.
    unnamed = [i for i, name in enumerate(names) if not name.strip()] if layout.names else [len(names) - 1]
    spare = [i for i in unnamed if _blank(frame.iloc[:, i]).all()] if layout.names or len(frame) > 1 else []
    frame.columns = pd.Index(names)
    if 0 < len(spare) < len(names):
        frame = select_columns(frame, ~np.isin(np.arange(len(names)), spare))
        notes.append(f"Dropped {counted(len(spare), 'column')} with no name and no values.")
    if 0 in frame.shape:
        return frame, notes
    empty = _rows_where(frame, _blank)
    trailing = empty == np.arange(len(frame) - len(empty), len(frame))
    dropped = {"empty": empty[trailing] if options.empty_rows else empty}
    if layout.names:
        dropped["repeating the header"] = _rows_where(frame, lambda column: column.isin([column.name]).to_numpy())
    for reason, rows in dropped.items():
        if len(rows):
            frame = frame.drop(index=rows)
            notes.append(f"Dropped {counted(len(rows), 'row')}: {reason}.")
    while options.totals and len(frame) > 2 and (label := _footer_label(frame)):
        frame = frame.iloc[:-1]
        notes.append(f"Dropped the row {label!r} below the data. Override with totals=false.")
    return frame, notes


def _blank(column: pd.Series) -> np.ndarray:
    if pd.api.types.is_string_dtype(column.dtype):
        return (column.isna() | (column.astype("str").str.strip() == "")).to_numpy()
    return column.isna().to_numpy()


def _rows_where(frame: pd.DataFrame, test: Callable[[pd.Series], np.ndarray]) -> np.ndarray:
    """Rows whose every cell passes. The first column or two rule out nearly all, so this is quick."""
    rows = np.flatnonzero(test(frame.iloc[:, 0]))
    for position in range(1, frame.shape[1]):
        if not len(rows):
            break
        rows = rows[test(frame.iloc[:, position].iloc[rows])]
    return rows


def _footer_label(frame: pd.DataFrame) -> str | None:
    """The label of a last row that sums up the others, or is a remark in the first cell alone."""
    left = frame.iloc[:, :HEAD_COLUMNS]
    cells = [cell.strip() if isinstance(cell, str) else "" for cell in left.iloc[-1]]
    labels = [(position, cell) for position, cell in enumerate(cells) if cell.strip("-") and not is_number(cell)]
    if len(labels) != 1:
        return None
    position, label = labels[0]
    if TOTAL.fullmatch(label):
        # "Average" may be a grade and "total" a kind of surgery; a summary's label is unlike the cells above it.
        above = left.iloc[:-1, position].astype("str").str.strip()
        return (
            None
            if above.str.lower().eq(label.lower()).any() or (position and above.nunique() <= len(above) / 2)
            else label
        )
    alone = position == 0 and frame.shape[1] > 2 and len(_rows_where(frame.iloc[-1:, 1:], _blank))
    return label if alone and label.count(" ") > 1 else None
