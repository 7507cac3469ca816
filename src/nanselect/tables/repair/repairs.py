"""Give every column its true type, record how, and do the same to later files. No repair looks at the target."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from nanselect.errors import InputError
from nanselect.tables.blocks import column_kinds, column_ranges, replace_columns, with_zero_columns
from nanselect.tables.dates import DTYPE, may_hold_dates, numbers_to_dates, possible_orders
from nanselect.tables.names import counted, listing, match_names, resolve
from nanselect.tables.numbers import decimal_mark, mark_beside_thousands, parse_number
from nanselect.tables.options import ReadOptions
from nanselect.tables.raw import RawTable
from nanselect.tables.repair import cells as text_cells
from nanselect.tables.repair.cells import MAX_LEVELS, Cells, Changes, Step
from nanselect.tables.repair.sentinels import blank_codes, find_sentinels

Recipe = dict[str, Step]
TYPES = ("number", "text", "date", "verbatim")
CHANGE_NOTES = {
    "marked": "Took {cells} in {columns} to be missing: {examples}. Override with verbatim=COLUMN.",
    "unreadable": "Could not read {cells} in {columns}, and left gaps: {examples}. To keep them, use text=COLUMN.",
    "respelled": "Matched {cells} in {columns} to a commoner spelling: {examples}. Override with verbatim=COLUMN.",
    "unseen": "Found {cells} in {columns} with categories not seen before: {examples}.",
}


@dataclass
class RepairedTable:
    frame: pd.DataFrame  # numbers, `str` and datetime64
    notes: list[str]
    recipe: Recipe  # plain JSON; see "The recipe" in docs/files.md


def repair_table(raw: RawTable, options: ReadOptions) -> RepairedTable:
    """Type each column, turn markers and sentinels into gaps, and merge spellings of one category."""
    frame, notes = _plain_types(raw.frame), list(raw.notes)
    names = frame.columns.tolist()
    forced = {
        name: kind
        for kind, wanted in (("number", options.numbers), ("text", options.text), ("verbatim", options.verbatim))
        for name in resolve(wanted, frame.columns, "column")
    }
    kinds = column_kinds(frame)
    recipe: Recipe = {
        name: {"type": forced.get(name) or ("date" if kind == "date" else "number")}
        for name, kind in zip(names, kinds.tolist(), strict=True)
    }
    columns = _cells_to_convert(frame, kinds, recipe)
    for column in columns.values():
        if column.name not in forced:
            recipe[column.name] = text_cells.infer_type(column, options.missing)
        if recipe[column.name]["type"] == "text":
            recipe[column.name] = text_cells.learn_levels(column, options.missing)
    if options.missing:
        for step in recipe.values():
            if step["type"] != "verbatim":
                step["missing"] = list(options.missing)
    frame = _convert(frame, columns, recipe, options.decimal or raw.decimal, options.date_order, notes)
    for column in columns.values():
        if len((step := recipe[column.name]).get("levels", [])) > MAX_LEVELS:
            step.update(levels=step["levels"][:MAX_LEVELS], more_levels=True)

    frame, low, high = _blank_codes(frame, recipe, notes)
    dated = {}
    for position in np.flatnonzero(may_hold_dates(frame.columns, low, high)).tolist():
        values = frame.iloc[:, position].to_numpy(float)
        if names[position] not in forced and (np.isnat(dates := numbers_to_dates(values)) == np.isnan(values)).all():
            dated[position], recipe[names[position]]["type"] = dates, "date"
    if dated:
        notes.append(
            f"Read the numbers in {listing(frame.columns[list(dated)])} as dates. Override with numbers=COLUMN."
        )
        frame = replace_columns(frame, dated)
    if options.sentinels and (codes := find_sentinels(frame, low, high)):
        for position, found in codes.items():
            recipe[names[position]].setdefault("missing", []).extend(found)
        frame = _blank(frame, codes, notes, " Override with sentinels=false or verbatim=COLUMN.")
    return RepairedTable(frame, notes, recipe)


def replay_repairs(raw: RawTable, recipe: Recipe) -> RepairedTable:
    """The recipe's columns of a new table, in the recipe's order, repaired as the first table's were."""
    frame, notes = raw.frame, list(raw.notes)
    found = match_names(recipe, frame.columns)
    lacking = [name for name in recipe if name not in found]
    if (
        lacking
        and (column_kinds(frame) == "sparse").any()
        and all(name[0] == "f" and name[1:].isdecimal() for name in lacking)
    ):
        frame, found = with_zero_columns(frame, lacking), found | {name: name for name in lacking}
    elif lacking:
        raise InputError(
            f"The table lacks {counted(len(lacking), 'column')} that the selection needs: {listing(lacking)}."
        )
    if respelled := [found[name] for name in recipe if found[name] != name]:
        notes.append(f"Took {listing(respelled)} to be {listing(name for name in recipe if found[name] != name)}.")
    frame = _plain_types(frame[[found[name] for name in recipe]].set_axis(list(recipe), axis=1))
    steps = {name: dict(step) for name, step in recipe.items()}
    for name, step in steps.items():
        if step.get("type") not in TYPES or (step["type"] == "text" and "levels" not in step):
            raise InputError(f"The saved repairs for {name!r} are damaged, or come from a later version.")
    frame = _convert(frame, _cells_to_convert(frame, column_kinds(frame), steps), steps, raw.decimal, None, notes)
    return RepairedTable(_blank_codes(frame, steps, notes)[0], notes, recipe)


def _plain_types(frame: pd.DataFrame) -> pd.DataFrame:
    """NumPy types for the nullable, zoned and timed columns that databases and Parquet give."""
    plain: dict[int, Any] = {}
    for position in np.flatnonzero(column_kinds(frame) == "other").tolist():
        column = frame.iloc[:, position]
        if column.dtype.kind == "M":
            plain[position] = pd.to_datetime(column.astype(object), utc=True).dt.tz_localize(None).astype(DTYPE)
        elif column.dtype.kind == "m":
            plain[position] = column.dt.total_seconds().to_numpy(float, na_value=np.nan)
        elif column.dtype.kind in "fiub":
            plain[position] = column.to_numpy(float, na_value=np.nan) if column.hasnans else np.array(column.tolist())
    return replace_columns(frame, plain)


def _cells_to_convert(frame: pd.DataFrame, kinds: np.ndarray, recipe: Recipe) -> dict[int, Cells]:
    wanted = np.array([step["type"] for step in recipe.values()], dtype=str)
    ready = (wanted == kinds) | (wanted == "verbatim") | ((wanted == "number") & (kinds == "sparse"))
    return {position: Cells.of(frame.iloc[:, position]) for position in np.flatnonzero(~ready).tolist()}


def _convert(
    frame: pd.DataFrame,
    columns: dict[int, Cells],
    recipe: Recipe,
    decimal: str | None,
    order: str | None,
    notes: list[str],
) -> pd.DataFrame:
    """Follow each column's step, adding to it the decimal mark or date order that it turned out to need."""

    def of_type(kind: str) -> list[Cells]:
        return [column for column in columns.values() if recipe[column.name]["type"] == kind]

    # What one column leaves open, the others in the file may settle.
    samples = [column.written() for column in of_type("number")[:50]]
    decimal = decimal or decimal_mark(chain(*samples)) or next(filter(None, map(mark_beside_thousands, samples)), None)
    shown = possible_orders([text for column in of_type("date") for text in column.written()])
    converted: dict[int, Any] = {}
    changes: dict[str, Changes] = {}
    for position, column in columns.items():
        step = recipe[column.name]
        if step["type"] == "number":
            mark = decimal or step.get("decimal")
            converted[position], changes[column.name] = text_cells.to_numbers(column, step, mark)
            if mark:
                step["decimal"] = mark
        elif step["type"] == "date":
            hint = shown[0] if len(shown) == 1 else step.get("order")
            given = order or (step.get("order") if step.get("order") == "ymd" else None)
            used, guessed = (given, False) if given else text_cells.date_order(column, hint)
            converted[position], changes[column.name] = text_cells.to_dates(column, step, used)
            if used:
                step["order"] = used
            if guessed:
                notes.append(
                    f"The dates in {column.name!r} fit either order; took the month to be first. "
                    "Override with date_order=dmy."
                )
        else:
            converted[position], changes[column.name] = text_cells.to_text(column, step)
            if step.get("more_levels"):
                changes[column.name].unseen.clear()
    for kind, plural in ("number", "numbers"), ("date", "dates"):
        if typed := [column.name for column in of_type(kind) if column.written()]:
            notes.append(f"Read the text in {listing(typed)} as {plural}. Override with text=COLUMN.")
    notes += _describe(changes)
    return replace_columns(frame, converted)


def _describe(changes: dict[str, Changes]) -> list[str]:
    notes = []
    for kind, template in CHANGE_NOTES.items():
        by_column = {
            name: cells for name, change in changes.items() if (cells := getattr(change, kind)) and set(cells) != {""}
        }
        # Lost or new values deserve a line for each column, as long as there are few.
        separately = kind in ("unreadable", "unseen") and len(by_column) <= 20
        for names in [[name] for name in by_column] if separately else [list(by_column)] * bool(by_column):
            total: Counter[str] = Counter()
            for name in names:
                total.update(by_column[name])
            examples = listing(text for text, _ in total.most_common())
            notes.append(
                template.format(cells=counted(total.total(), "cell"), columns=listing(names), examples=examples)
            )
    return notes


def _blank_codes(frame: pd.DataFrame, recipe: Recipe, notes: list[str]) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Turn infinities and the recipe's codes into gaps. Also gives the range of each numeric column that remains."""
    steps = list(recipe.values())
    numeric = np.flatnonzero((column_kinds(frame) == "number") & [step["type"] == "number" for step in steps])
    low, high = column_ranges(frame, numeric)
    codes = {int(position): [np.inf, -np.inf] for position in np.flatnonzero(np.isinf(low) | np.isinf(high))}
    values: dict[Any, float | None] = {}
    for position in numeric.tolist():
        for marker in steps[position].get("missing", ()):
            if marker not in values:
                values[marker] = parse_number(str(marker), ".")
            if (code := values[marker]) is not None and low[position] - 1 <= code <= high[position] + 1:
                codes.setdefault(position, []).append(code)
    if codes:
        frame, changed = _blank(frame, codes, notes), np.array(sorted(codes))
        low[changed], high[changed] = (ends[changed] for ends in column_ranges(frame, changed))
    return frame, low, high


def _blank(frame: pd.DataFrame, codes: dict[int, list[float]], notes: list[str], override: str = "") -> pd.DataFrame:
    columns, counts = blank_codes(frame, codes)
    for code, held in counts.items():
        cells, names = counted(sum(held.values()), "cell"), listing(frame.columns[sorted(held)])
        notes.append(f"Read {code:.12g} as a gap in {cells} of {names}.{override}")
    return replace_columns(frame, columns)
