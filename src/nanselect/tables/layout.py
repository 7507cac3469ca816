"""Where the table lies in a sheet or text file: below titles and units, above totals."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nanselect.errors import InputError
from nanselect.tables.dates import looks_like_date
from nanselect.tables.names import counted, listing
from nanselect.tables.numbers import VALUE_GAPS, is_number, parse_number
from nanselect.tables.options import ReadOptions

Row = list[str]
HEAD_ROWS = 200  # the layout is judged on these
HEAD_COLUMNS = 60  # at each end of a row
TOTAL = re.compile(r"(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt|mean|average|合计|合計|итого)\b.{0,12}", re.I)


@dataclass(frozen=True)
class Layout:
    names: list[str] | None  # None without a header
    width: int
    first_row: int  # of data, as an index into the rows given
    notes: list[str]


def usual_width(rows: list[Row]) -> tuple[int, int]:
    """The number of cells in a row of the table, and how many rows have it. Wide rows outweigh titles."""
    counts = Counter(len(row) for row in rows if any(cell.strip() for cell in row))
    return max(counts.items(), key=lambda item: (min(item[0], 5) * item[1], item[0]), default=(0, 0))


def find_layout(rows: list[Row], lines: list[int], header: int | str) -> Layout:
    """Find the names and the first row of data among the top rows, which start on the given lines."""
    used = [index for index, row in enumerate(rows) if any(cell.strip() for cell in row)]
    if not used:
        raise InputError("The file is empty.")
    if isinstance(header, int):
        if header not in [lines[index] for index in used]:
            raise InputError(f"header={header}, but no row of names starts on that line.")
        top = lines.index(header)
        width = usual_width(rows[top + 1 :])[0] or len(rows[top])
        return Layout(_fit_names(rows[top], rows[top + 1 :], width, header), width, top + 1, [])
    width = usual_width(rows)[0]
    sample = [sample_cells(rows[index], width) for index in used]
    filled = [sum(map(bool, row)) for row in sample]
    # Titles and export details fill a cell or two; a header fills most.
    needed = max(0.6 * np.quantile(filled, 0.75), min(np.median(filled), 3))
    start = next((i for i, n in enumerate(filled) if n >= needed and not rows[used[i]][0].startswith("# ")), 0)
    labels = 0 if header == "none" else _count_label_rows(sample[start:])
    if labels:
        top = max(range(start, start + labels), key=lambda i: len(set(sample[i]) - {""}))
        first = used[start + labels - 1] + 1
        names = _fit_names(rows[used[top]], rows[first:], width, lines[used[top]])
        skipped = [index for index in used[: start + labels] if index != used[top]]
        notes = []
    else:
        while start and len(rows[used[start - 1]]) == width and filled[start - 1] > 1:
            start -= 1  # data with many gaps, not a title
        names, first, skipped = None, used[start], used[:start]
        notes = ["Found no header, so the columns are named column_1, column_2 and so on. Override with header=1."]
    if skipped:
        shown = listing(" ".join(filter(None, rows[index][:9])) for index in skipped)
        notes.append(f"Skipped {counted(len(skipped), 'line')} above the data: {shown}. Override with header=LINE.")
    return Layout(names, width, first, notes)


def sample_cells(row: Row, width: int) -> Row:
    """The cells at both ends of a row, which are enough to judge it by."""
    row = (row + [""] * width)[:width]
    return [cell.strip() for cell in (row if width <= 2 * HEAD_COLUMNS else row[:HEAD_COLUMNS] + row[-HEAD_COLUMNS:])]


def _is_value(cell: str) -> bool:
    return is_number(cell) or looks_like_date(cell)


def _count_label_rows(rows: list[Row]) -> int:
    """How many of the top rows hold names, groups of names or units."""
    if len(rows) == 1:
        return int(not any(map(_is_value, rows[0])))
    below = [[cell for cell in column if cell.casefold() not in VALUE_GAPS] for column in zip(*rows[1:], strict=True)]
    valued = [i for i, cells in enumerate(below) if cells and np.mean([_is_value(cell) for cell in cells[:20]]) > 0.6]
    worded = [i for i, cells in enumerate(below) if cells and i not in valued]

    def labelled(row: Row) -> list[bool]:
        return [not _is_value(row[i]) for i in valued if row[i].casefold() not in VALUE_GAPS]

    def recurring(index: int) -> int:
        return sum(rows[index][i] in below[i][index:] for i in worded)

    if not valued:
        return int(
            recurring(0) <= len(worded) / 2
            or sum(row == rows[0] for row in rows) > 1 < len(set(rows[0])) == len(rows[0]) > 5
        )
    first = labelled(rows[0])
    stray_word = sum(first) < len(first) / 2 and recurring(0) > 0
    if stray_word or not any(first):
        return int(_are_numbered([[row[i] for i in valued] for row in rows], bool(worded) and not recurring(0)))
    count = 1
    while count < min(3, len(rows) - 1):
        more, cells = labelled(rows[count]), set(rows[count]) - {""}
        dashes = all(not cell.strip("-:") for cell in cells)  # for "no unit", or a rule under the names
        stray_word = recurring(count) or (len(more) == 1 and any(rows[count][i] for i in worded))
        if not dashes and (stray_word or sum(more) <= 0.7 * len(more)):
            break
        count += 1
    return count


def _are_numbered(rows: list[Row], new_words: bool) -> bool:
    """Whether the first row counts its columns (0, 1, 2; years; wavelengths) in a way that the others do not."""
    if all(map(looks_like_date, rows[0])):
        return not any(map(looks_like_date, rows[1]))
    steps = np.diff(
        np.array([[parse_number(cell, ".") for cell in row] for row in rows], dtype=float).clip(-1e99, 1e99)
    )
    ordered = (steps > 0).all(axis=1) | (steps < 0).all(axis=1)
    even = (steps == steps[:, :1]).all(axis=1) & ordered
    if steps.shape[1] >= 7 and ordered[0] and ordered[1:].mean() < 0.2:
        return True
    return bool(
        steps.shape[1] >= (1 if new_words else 2)
        and even[0]
        and (steps[0, 0] == 1 or steps.shape[1] > 3)
        and (steps[1:] == steps[0]).all(axis=1).mean() < 0.02
        and (new_words or steps.shape[1] > 3 or rows[0][0] in ("0", "1") or len(rows[0][0]) == 4)
    )


def _fit_names(names: Row, body: list[Row], width: int, line: int) -> Row:
    if len(names) == width - 1:  # a separator after the last value, or R's row names before the first
        trailing = not any(row[-1].strip() for row in body if len(row) == width)
        return [*names, ""] if trailing else ["", *names]
    if len(names) < width or any(name.strip() for name in names[width:]):
        raise InputError(
            f"Line {line} names {len(names):,} columns, but the rows below have {width:,} cells. "
            "Check that line, or set separator= or header=."
        )
    return names[:width]


def trim(frame: pd.DataFrame, layout: Layout, options: ReadOptions) -> tuple[pd.DataFrame, list[str]]:
    """Name the columns; drop unnamed empty ones, and rows that are not data."""
    notes = list(layout.notes)
    names = layout.names or [""] * layout.width
    # Without a header, only a last column can go: names are positions.
    unnamed = [i for i, name in enumerate(names) if not name.strip()] if layout.names else [len(names) - 1]
    spare = [i for i in unnamed if _blank(frame.iloc[:, i]).all()] if layout.names or len(frame) > 1 else []
    frame.columns = pd.Index(names)
    if spare:
        frame = frame.iloc[:, np.delete(np.arange(len(names)), spare)]
        notes.append(f"Dropped {counted(len(spare), 'column')} with no name and no values.")
    if 0 in frame.shape:
        return frame, notes
    dropped = {"empty": _rows_where(frame, _blank)}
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
    ends = frame.iloc[:, :HEAD_COLUMNS]
    last = {
        i: cell.strip() if isinstance(cell, str) else cell for i, cell in enumerate(ends.iloc[-1]) if pd.notna(cell)
    }
    texts = {i: cell for i, cell in last.items() if isinstance(cell, str) and cell and not is_number(cell)}
    if len(texts) != 1:
        return None
    ((position, label),) = texts.items()
    if ends.iloc[:-1, position].isin([label]).any():
        return None
    alone = (
        position == 0 and frame.shape[1] > 2 and label.count(" ") > 1 and len(_rows_where(frame.iloc[-1:, 1:], _blank))
    )
    return label if alone or TOTAL.fullmatch(label) else None
