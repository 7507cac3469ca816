"""CSV and its relatives. The top lines settle the dialect and the layout; a compiled parser reads the rest."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import pandas as pd
import pyarrow as pa

from nanselect.errors import InputError
from nanselect.tables.codes import MAY_BE_CODE, are_option_lists
from nanselect.tables.names import counted, listing, match_names, split_pair, unique_names
from nanselect.tables.numbers import GAP_SPELLINGS, is_number
from nanselect.tables.options import MARK_NAMES, ReadOptions
from nanselect.tables.raw import RawTable
from nanselect.tables.read import source as limits
from nanselect.tables.read.arrow_parser import ArrowParser, to_frame
from nanselect.tables.read.dialect import find_decimal, find_dialect, top_lines
from nanselect.tables.read.large_numeric import read_mostly_numbers
from nanselect.tables.read.layout import Row, find_layout, sample_cells
from nanselect.tables.read.source import Source, check_shape
from nanselect.tables.read.trimming import trim

LARGE_BYTES = 100_000_000  # from here on, a faster parser repays loading it, and memory begins to matter
LEADING_COLUMNS = 5  # hold a row's ID and any label such as "Total", so they are always read


def read_delimited(source: Source, options: ReadOptions, ignore: Sequence[str], needed: Sequence[str]) -> RawTable:
    """If `needed` names the only columns that will be used, a large file's others are passed over."""
    head = top_lines(source, options.header)
    if declared := re.fullmatch(r'"?sep=([ -~\t])"?\s*', head[0]):  # Excel's own hint
        head[0] = "\n"
    dialect = find_dialect(head, options.separator or (declared[1] if declared else None))
    rows, lines = dialect.numbered_rows(head)
    layout = find_layout(rows, lines, options.header)
    check_shape(1, layout.width)
    if not (body := [row for row in rows[layout.first_row :] if any(row)]):
        raise InputError("The table has no rows of data.")
    names = pd.Index(unique_names(layout.names or [""] * layout.width)[0])
    is_large = source.size > LARGE_BYTES
    wanted = _columns_to_read(names, needed, options) if is_large else None
    if source.size > limits.MAX_CELLS:  # a cell takes at least one byte
        check_shape(source.n_lines, len(wanted or names))

    ignored = set(_positions(ignore, names))
    judged = [[cell * (i not in ignored) for i, cell in enumerate(row)] for row in body] if ignored else body
    decimal, mark = (options.decimal,) * 2 if options.decimal else find_decimal(judged, layout.width, dialect.separator)
    # A number in `missing` is left to repair, since it may be a class of the target.
    gaps = GAP_SPELLINGS + [word for word in options.missing if not (is_number(word) or options.verbatim)]
    skip = lines[layout.first_row] - 1
    parser = ArrowParser(source, dialect, layout.width, skip, mark, gaps, max(map(len, head)), wanted)
    as_text = _positions(options.text, names) + _possible_codes(body, layout.width, mark)
    frame = read_mostly_numbers(parser, body, as_text) if is_large and wanted is None else None
    if frame is None:
        frame = to_frame(parser.parse(as_text))
        pa.default_memory_pool().release_unused()
    if wanted is not None:
        names = names[wanted]
        layout = replace(layout, names=names.tolist(), width=len(names), label_rows=[])
    frame, notes, margins = trim(frame, layout, options)

    if parser.remarks:
        notes.append(f"Skipped {counted(len(parser.remarks), 'line')} of remarks: {listing(parser.remarks)}.")
    if (separator := dialect.separator) != "," and not options.separator:
        notes.insert(0, f"Took {MARK_NAMES.get(separator, separator)} as the separator. Override with separator=.")
    if decimal == "," and not options.decimal:
        notes.append("Read commas in numbers as decimal marks. Override with decimal=point.")
    if gap_words := _gaps_among_numbers(body, parser.width):
        notes.append(f"Took {listing(sorted(gap_words))} among numbers to be missing. Override with text=COLUMN.")
    return RawTable(frame, notes, decimal, gap_words, margins)


def _positions(wanted: Sequence[str], names: pd.Index) -> list[int]:
    return [names.get_loc(name) for name in match_names(wanted, names).values()]


def _columns_to_read(names: pd.Index, needed: Sequence[str], options: ReadOptions) -> list[int] | None:
    """None for all of them, as where the needed names are those of rows."""
    found = _positions(needed, names)
    if 2 * len(found) <= len(needed):
        return None
    filters = [names.get_loc(pair[0]) for entry in options.drop_rows if (pair := split_pair(entry, names))]
    wanted = sorted({*range(min(LEADING_COLUMNS, len(names))), *found, *filters})
    return wanted if len(wanted) < len(names) else None


def _possible_codes(body: list[Row], width: int, mark: str) -> list[int]:
    """The columns whose top cells Arrow would parse as numbers, although they may be labels."""
    found = {position for row in body for position in compress(range(width), map(MAY_BE_CODE.fullmatch, row))}
    if mark == ",":
        columns = enumerate(zip(*(row for row in body if len(row) == width), strict=True))
        found.update(position for position, cells in columns if are_option_lists(set(cells), False))
    return sorted(found)


def _gaps_among_numbers(body: list[Row], width: int) -> frozenset[str]:
    columns = map(set, zip(*(sample_cells(row, width) for row in body), strict=True))
    found = (gaps for cells in columns if (gaps := cells.intersection(GAP_SPELLINGS)) and any(map(is_number, cells)))
    return frozenset().union(*found) - {""}
