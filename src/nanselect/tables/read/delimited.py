"""CSV and its relatives. The top lines settle the dialect; Arrow parses the rest."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress, islice
from typing import IO, Any

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from nanselect.errors import InputError
from nanselect.tables.codes import EXACT_DIGITS, MAY_BE_CODE, are_option_lists
from nanselect.tables.names import counted, listing, match_names, quoted, unique_names
from nanselect.tables.numbers import GAP_SPELLINGS, is_number
from nanselect.tables.options import MARK_NAMES, ReadOptions
from nanselect.tables.raw import RawTable
from nanselect.tables.read import source as limits
from nanselect.tables.read.dialect import Dialect, find_decimal, find_dialect, top_lines
from nanselect.tables.read.layout import HEAD_ROWS, Row, find_layout, sample_cells
from nanselect.tables.read.source import Source, check_shape
from nanselect.tables.read.trimming import trim

# Arrow pays for every column of every block, so a block must hold many rows however wide they are.
BLOCK_ROWS = 512
MIN_BLOCK = 1 << 22
MAX_BLOCK = 1 << 29
LARGE_FILE = 8  # blocks; below this, holding all of the text to infer types costs little
FILLER = " \t\x1a\0"
TIME_OF_DAY = pa.time32("s")
FEW_ROWS = 200


def read_delimited(source: Source, options: ReadOptions, ignore: Sequence[str]) -> RawTable:
    head = top_lines(source, options.header)
    if declared := re.fullmatch(r'"?sep=([ -~\t])"?\s*', head[0]):  # Excel's own hint
        head[0] = "\n"
    dialect = find_dialect(head, options.separator or (declared[1] if declared else None))
    rows, lines = dialect.numbered_rows(head)
    layout = find_layout(rows, lines, options.header)
    check_shape(1, layout.width)
    if source.size > limits.MAX_CELLS:  # a cell takes at least one byte
        check_shape(sum(chunk.count(b"\n") or chunk.count(b"\r") for chunk in source.chunks()), layout.width)
    if not (body := [row for row in rows[layout.first_row :] if any(row)]):
        raise InputError("The table has no rows of data.")

    names = pd.Index(unique_names(layout.names or [""] * layout.width)[0])
    ignored = set(names.get_indexer(list(match_names(ignore, names).values())))
    judged = [[cell * (i not in ignored) for i, cell in enumerate(row)] for row in body] if ignored else body
    decimal, mark = (options.decimal,) * 2 if options.decimal else find_decimal(judged, layout.width, dialect.separator)
    parser = _Parser(
        source,
        dialect,
        width=layout.width,
        skip=lines[layout.first_row] - 1,
        decimal=mark,
        gaps=GAP_SPELLINGS + ([] if options.verbatim else [word for word in options.missing if not is_number(word)]),
        block_size=min(max(BLOCK_ROWS * max(map(len, head)), MIN_BLOCK), MAX_BLOCK),
    )
    as_text = [names.get_loc(name) for name in match_names(options.text, names).values()]
    as_text += _possible_codes(body, layout.width, mark)
    table = parser.parse(as_text)
    n_rows, gaps = len(table), [column.null_count for column in table.columns]
    frame = _to_frame(table)
    del table
    pa.default_memory_pool().release_unused()
    frame, notes, margins = trim(frame, layout, options)

    if gappy := names[[n_rows - len(frame) < count < n_rows for count in gaps]].tolist():
        notes.append(
            f"Kept {listing(gappy)} numeric, with blanks and marks such as NA or ? as gaps. Override with text=COLUMN."
        )
    if parser.remarks:
        notes.append(f"Skipped {counted(len(parser.remarks), 'line')} of remarks: {listing(parser.remarks)}.")
    if (separator := dialect.separator) != "," and not options.separator:
        notes.insert(0, f"Took {MARK_NAMES.get(separator, separator)} as the separator. Override with separator=.")
    if decimal == "," and not options.decimal:
        notes.append("Read commas in numbers as decimal marks. Override with decimal=point.")
    return RawTable(frame, notes, decimal, _gaps_among_numbers(body, layout.width), margins)


def _possible_codes(body: list[Row], width: int, mark: str) -> list[int]:
    """The columns whose top cells Arrow would parse as numbers, although they may be labels."""
    found = {position for row in body for position in compress(range(width), map(MAY_BE_CODE.fullmatch, row))}
    if mark == ",":
        columns = enumerate(zip(*(row for row in body if len(row) == width), strict=True))
        found.update(position for position, cells in columns if are_option_lists(set(cells), False))
    return sorted(found)


def _gaps_among_numbers(body: list[Row], width: int) -> frozenset[str]:
    columns = map(set, zip(*(sample_cells(row, width) for row in body), strict=True))
    return frozenset().union(*(cells.intersection(GAP_SPELLINGS) for cells in columns if any(map(is_number, cells))))


@dataclass
class _Parser:
    """Arrow's parser, set up for one file. Its columns are named by position."""

    source: Source
    dialect: Dialect
    width: int
    skip: int  # lines above the data
    decimal: str
    gaps: list[str]
    block_size: int
    remarks: list[str] = field(default_factory=list)

    def parse(self, as_text: list[int]) -> pa.Table:
        given = {str(position): pa.string() for position in as_text}
        try:
            table = self._read_typed(given) or self._read(arrow_csv.read_csv, given)
        except pa.ArrowInvalid:
            self._refuse_broken_row()
            raise
        types = table.schema.types
        # An unclosed quote in the last column swallows the rest of the file without making any row ragged.
        swallowed = len(table) and re.search("[\r\n]", str(table.column(self.width - 1)[-1].as_py()))
        if self.remarks or swallowed or pa.binary() in types:
            self._refuse_broken_row()
        # Times of day are categories, to keep as written. In a few rows, so may be a column of nothing but NA.
        few = len(table) < FEW_ROWS and self.source.size < MIN_BLOCK
        doubtful = {TIME_OF_DAY, pa.null()} if few else {TIME_OF_DAY}
        if again := {str(position): pa.string() for position, kind in enumerate(types) if kind in doubtful}:
            table = self._read(arrow_csv.read_csv, given | again)
        return table

    def _read_typed(self, given: dict[str, pa.DataType]) -> pa.Table | None:
        """A large file, if its first block shows every column's type. To infer types, Arrow holds all of the text."""
        if self.source.size < LARGE_FILE * self.block_size or self.dialect.padded:
            return None
        first = self._read(lambda *settings: arrow_csv.open_csv(*settings).read_next_batch(), given)

        def widened(column: pa.Array) -> pa.DataType:
            """Fractions may come later, but a float would round a long serial number."""
            whole = column.type == pa.int64() and abs(column.drop_null()[0].as_py()) < 10 ** (EXACT_DIGITS - 1)
            if whole or column.type == pa.null():
                return pa.float64()
            return pa.string() if column.type == TIME_OF_DAY else column.type

        try:
            return self._read(
                arrow_csv.read_csv, dict(zip(first.column_names, map(widened, first.columns), strict=True))
            )
        except pa.ArrowInvalid:
            return None

    def _read(self, reader: Callable[..., Any], types: dict[str, pa.DataType]) -> Any:
        self.remarks = []
        rewritten = self.dialect.padded
        reading = arrow_csv.ReadOptions(
            column_names=list(map(str, range(self.width))),
            skip_rows=0 if rewritten else self.skip,
            encoding="utf8" if rewritten else self.source.encoding,
            block_size=self.block_size,
            use_threads=self.source.size > 2 * MIN_BLOCK,
        )
        splitting = arrow_csv.ParseOptions(
            delimiter=self.dialect.separator, newlines_in_values=True, invalid_row_handler=self._judge_odd_row
        )
        typing = arrow_csv.ConvertOptions(
            column_types=types, null_values=self.gaps, true_values=[], false_values=[], decimal_point=self.decimal
        )
        with self._unpadded() if rewritten else self.source.open() as stream:
            return reader(stream, reading, splitting, typing)

    def _unpadded(self) -> IO[bytes]:
        """The data without spaces after its separators, which Arrow cannot skip."""
        text = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
        csv.writer(text, delimiter=self.dialect.separator).writerows(self.dialect.split(self._body()))
        (stream := text.detach()).seek(0)
        return stream

    def _body(self) -> Iterator[str]:
        return islice(self.source.lines(), self.skip, None)

    def _judge_odd_row(self, row: arrow_csv.InvalidRow) -> str:
        if not row.text.strip(self.dialect.separator + FILLER):
            return "skip"
        if row.actual_columns > 1 and not row.text.startswith("# "):
            return "error"
        self.remarks.append(row.text)
        return "skip" if len(self.remarks) <= HEAD_ROWS else "error"

    def _refuse_broken_row(self) -> None:
        """Name the first line that breaks the table. Comments, and remarks below the last row, do not."""
        finished = False

        def lines() -> Iterator[str]:
            nonlocal finished
            yield from self._body()
            finished = True

        reader, line, stray = self.dialect.split(lines()), self.skip + 1, None
        for row in reader:
            if finished:  # the reader asked for more in the middle of a row
                raise InputError(f"A quote in the row on line {line:,} is never closed.")
            if len(row) != self.width and "".join(row).strip(FILLER) and not row[0].startswith("# "):
                stray = stray or (line, row)
            if stray and len(row) > 1 and any(row) and not row[0].startswith("# "):
                raise InputError(
                    f"Line {stray[0]:,} has {counted(len(stray[1]), 'cell')} where the table has {self.width:,}: "
                    f"{quoted(self.dialect.separator.join(stray[1]))}. Look for a stray or missing separator or quote."
                )
            line = self.skip + reader.line_num + 1


def _to_frame(table: pa.Table) -> pd.DataFrame:
    plain = {pa.null(): pa.float64(), pa.date32(): pa.timestamp("us")}
    if not plain.keys().isdisjoint(types := table.schema.types):
        columns = [c.cast(plain[kind]) if kind in plain else c for c, kind in zip(table.columns, types, strict=True)]
        table = pa.Table.from_arrays(columns, table.column_names)
    return table.to_pandas(use_threads=False)
