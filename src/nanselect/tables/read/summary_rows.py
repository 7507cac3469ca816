"""Rows that describe other rows: totals, subtotals, means, and an instrument's notes below its samples.

They are known by their numbers and their place. A label such as "Total" only settles what those leave open.
"""

import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nanselect.tables.blocks import column_kinds
from nanselect.tables.names import counted, listing
from nanselect.tables.numbers import HABIT, is_number
from nanselect.tables.raw import RawTable
from nanselect.tables.read.layout import HEAD_COLUMNS, HEAD_ROWS

JUDGED_COLUMNS = 10  # of numbers; agreement in so many is no accident
MAX_FOOTER = 12  # rows
MAX_BLOCK = 5000  # rows above a subtotal. In a longer table only a total is looked for, which is quick
CHANCE = 1e-4  # a row is a summary if an ordinary one would agree so well less often than this
MAX_DECIMALS = 6
TOTAL = re.compile(
    r"(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt|mean|average|合计|合計|итого)( ?\(.*\))?:?", re.IGNORECASE
)
Statistic = Callable[..., Any]
SUMS: list[Statistic] = [np.nansum, np.nanmean]
SPREADS: list[Statistic] = [
    np.nanstd,
    lambda block, axis: np.nanstd(block, axis, ddof=1),
    lambda block, axis: np.nanstd(block, axis, ddof=1) / np.sqrt(len(block)),
    np.nanmedian,
]


def drop_summary_rows(raw: RawTable) -> RawTable:
    frame = raw.frame
    if raw.margins is None or len(frame) < HABIT:
        return raw
    left = frame.iloc[:, :HEAD_COLUMNS]
    with warnings.catch_warnings(action="ignore"):  # about blocks with no values
        numbers = _numbers(left)
        end = min(_end_by_numbers(numbers), _end_by_place(left, numbers, raw.margins.rows_set_apart))
        while end > 2 and _is_labelled_footer(frame.iloc[:end]):
            end -= 1
        rows = {*range(end, len(frame)), *(_subtotals(numbers) or _subtotals(numbers[:end]))}
        if end <= MAX_BLOCK and _sums_up(numbers[0], numbers[1:end], [np.nansum]):
            rows.add(0)
    if not rows:
        return raw
    labels = dict.fromkeys(next(filter(_is_word, left.iloc[row]), f"row {row + 1}") for row in sorted(rows))
    note = f"Dropped {counted(len(rows), 'row')} of totals or notes: {listing(labels)}. Override with totals=false."
    return replace(raw, frame=frame.drop(index=sorted(rows)), notes=[*raw.notes, note])


def _numbers(frame: pd.DataFrame) -> np.ndarray:
    """Some of the columns of numbers. One word, such as a repeated header, will have made a column text."""
    plain = frame.iloc[:, np.flatnonzero(column_kinds(frame) == "number")[-JUDGED_COLUMNS:]]
    if plain.shape[1] < 2 and len(frame) <= MAX_BLOCK:
        parsed = frame.astype(object).apply(pd.to_numeric, errors="coerce")
        plain = parsed.iloc[:, np.flatnonzero(parsed.notna().mean() > 0.5)[-JUDGED_COLUMNS:]]
    return plain.to_numpy(float)


def _resolution(values: np.ndarray) -> np.ndarray:
    """The value of each number's last digit."""
    unit = np.full(values.shape, 10.0**-MAX_DECIMALS) * np.maximum(np.abs(values), 1)
    for decimals in reversed(range(MAX_DECIMALS)):
        unit[np.round(values, decimals) == values] = 10.0**-decimals
    return unit


def _sums_up(row: np.ndarray, block: np.ndarray, statistics: list[Statistic]) -> bool:
    return _chance(row, block, statistics, block) <= CHANCE


def _chance(row: np.ndarray, block: np.ndarray, statistics: list[Statistic], table: np.ndarray) -> float:
    """How often one of the table's rows would agree with a statistic of the block as well as this row does.

    Infinity unless most of its numbers agree, to rounding.
    """
    ordinary = table[:HEAD_ROWS]
    if not block.size:
        return np.inf
    unit = np.fmin.reduce(_resolution(ordinary))
    rounding = _resolution(row) / 2 + np.spacing(np.abs(row)) * len(block)
    for statistic in statistics:
        # A sum of unrounded values drifts from the sum of what is shown.
        tolerance = rounding + (unit < 1) * unit * (np.sqrt(len(block)) if statistic is np.nansum else 0.5)
        agrees = np.abs(row - statistic(block, 0)) <= tolerance
        if 2 * agrees.sum() <= np.isfinite(row).sum():
            continue
        # Columns are not independent: a row that is like one in the block, as a row of zeros may be, shows nothing.
        if (np.abs(block[-HEAD_ROWS:] - row) <= tolerance)[:, agrees].all(axis=1).any():
            return 1
        as_close = (np.abs(ordinary - row) <= tolerance).sum(axis=0)
        return float(((as_close + 1) / (np.isfinite(ordinary).sum(axis=0) + 1))[agrees].prod())
    return np.inf


def _end_by_numbers(numbers: np.ndarray) -> int:
    """The first row of a footer that sums up all the rows above it; the number of rows if there is none."""
    n_rows = len(numbers)
    if n_rows > MAX_BLOCK:
        ends = range(n_rows - HABIT, n_rows)
        return next((end for end in ends if _sums_up(numbers[end], numbers[:end], [np.nansum])), n_rows)
    for end in range(max(n_rows - MAX_FOOTER, HABIT), n_rows):
        block = numbers[:end]
        if _sums_up(numbers[end], block, SUMS + SPREADS):
            return end
        if _is_count_or_extreme(numbers[end], block) and any(_sums_up(row, block, SUMS) for row in numbers[end:]):
            return end
    return n_rows


def _is_count_or_extreme(row: np.ndarray, block: np.ndarray) -> bool:
    statistics = [np.isfinite(block).sum(axis=0), np.fmin.reduce(block), np.fmax.reduce(block)]
    return any(2 * (row == statistic).sum() > np.isfinite(row).sum() > 1 for statistic in statistics)


def _subtotals(numbers: np.ndarray) -> list[int]:
    """The rows that close each block, and any grand total, if the whole table is blocks with their sums or means."""
    found: list[int] = []
    convincing = []
    start = 0
    while size := _block_size(numbers[start : start + MAX_BLOCK]):
        block = numbers[start : start + size]
        start += size
        # Each row of the block had its chance to agree, and the blocks bear one another out.
        convincing.append(size * _chance(numbers[start], block, SUMS, numbers) <= np.sqrt(CHANCE))
        if 2 * sum(convincing) < len(convincing) - HABIT:
            return []
        found.append(start)
        start += 1
        while start < len(numbers) and _chance(numbers[start], block, SUMS + SPREADS, numbers) <= np.sqrt(CHANCE):
            found.append(start)
            start += 1
    if not 2 * sum(convincing) > len(convincing) > 1:
        return []
    data = np.delete(numbers[:start], found, axis=0)
    closed = start == len(numbers) or (len(numbers) - start <= MAX_FOOTER and _sums_up(numbers[start], data, SUMS))
    return [*found, *range(start, len(numbers))] if closed else []


def _block_size(numbers: np.ndarray) -> int:
    """How many rows lie above the first that is their sum or their mean; 0 if none is."""
    sums = np.nancumsum(numbers, axis=0)[:-1]
    counts = np.cumsum(np.isfinite(numbers), axis=0)[:-1]
    below = numbers[1:]
    # Generous for any rounding: this only spares most rows the full test.
    slack = np.minimum(np.sqrt(counts), np.nanstd(numbers[:HEAD_ROWS], axis=0))
    near = (np.abs(below - sums) <= slack) | (np.abs(below - sums / counts) <= _resolution(below))
    for size in 1 + np.flatnonzero(2 * near.sum(axis=1) > np.isfinite(below).sum(axis=1))[:HEAD_ROWS]:
        if _chance(numbers[size], numbers[:size], SUMS, numbers) <= 1:
            return int(size)
    return 0


def _end_by_place(frame: pd.DataFrame, numbers: np.ndarray, n_set_apart: int) -> int:
    """The first row of a footer that is no sample, such as detection limits.

    It shows two of three signs: an empty row above it, a label without a digit among IDs that all have one, and
    numbers outside the samples' range.
    """
    n_rows = len(frame)
    first = max(n_rows - HEAD_ROWS, 0)
    numbered = frame.iloc[first:, 0].astype("str").str.contains(r"\d").to_numpy(bool)
    n_unnumbered = int(np.argmax(numbered[::-1]))
    for size in {n_set_apart, n_unnumbered} - {0}:
        if size > min(MAX_FOOTER, n_rows // (HABIT + 1)):
            continue
        samples = numbers[first:-size]
        footer = numbers[-size:]
        outside = (footer < np.fmin.reduce(samples)) | (footer > np.fmax.reduce(samples))
        signs = [
            size == n_set_apart,
            size == n_unnumbered and numbered[:-size].all() and frame.iloc[-size:, 0].notna().all(),
            numbers.shape[1] >= HABIT and (2 * outside.sum(axis=1) > np.isfinite(footer).sum(axis=1)).all(),
        ]
        if sum(signs) > 1:
            return n_rows - size
    return n_rows


def _is_labelled_footer(frame: pd.DataFrame) -> bool:
    """Whether the last row is called a total, or is a remark in the first cell alone."""
    row = frame.iloc[-1, :HEAD_COLUMNS]
    labels = [(position, cell.strip()) for position, cell in enumerate(row) if _is_word(cell)]
    if len(labels) != 1:
        return False
    position, label = labels[0]
    if TOTAL.fullmatch(label):
        # "Average" may be a grade and "total" a kind of surgery; a summary's label is unlike the cells above it.
        above = frame.iloc[:-1, position].astype("str").str.strip().str.lower()
        return not (above.eq(label.lower()).any() or (position and above.nunique() <= len(above) / 2))
    rest = frame.iloc[-1, 1:]
    return position == 0 and len(rest) > 1 and label.count(" ") > 1 and bool((rest.isna() | rest.eq("")).all())


def _is_word(cell: object) -> bool:
    return isinstance(cell, str) and bool(cell.strip("- ")) and not is_number(cell)
