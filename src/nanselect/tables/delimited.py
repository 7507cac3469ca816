"""CSV and its relatives. The top lines settle the dialect; Arrow parses the rest."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from nanselect.errors import InputError
from nanselect.tables import source as limits
from nanselect.tables.layout import HEAD_ROWS, Layout, Row, find_layout, sample_cells, trim, usual_width
from nanselect.tables.names import counted, listing, match_names, quoted, unique_names
from nanselect.tables.numbers import GAP_SPELLINGS, decimal_mark, is_ambiguous, mark_beside_thousands
from nanselect.tables.options import MARKS, ReadOptions
from nanselect.tables.raw import RawTable
from nanselect.tables.source import Source, check_shape

SEPARATORS = "\t;|,"  # a tie goes to the earlier: commas also turn up inside numbers and words
HEAD_CHARACTERS = 1_000_000
MARK_NAMES = {mark: name for name, mark in reversed(MARKS.items())}


@dataclass(frozen=True)
class Dialect:
    separator: str
    padded: bool  # with spaces after the separator, which Arrow cannot skip

    def split(self, lines: Iterable[str]) -> "csv.Reader":
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=self.padded)


def read_delimited(source: Source, options: ReadOptions) -> RawTable:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE))
    head = _top_lines(source, options.header)
    if declared := re.fullmatch(r'"?sep=([ -~\t])"?\s*', head[0]):  # Excel's own hint
        head[0] = "\n"
    separator = options.separator or (declared[1] if declared else _find_separator(head))
    check_shape(1, max(line.count(separator) for line in head) if separator != " " else 1)
    dialect = Dialect(
        separator, separator == " " or any(f'{separator} "' in line for line in head) or _spaced(head, separator)
    )
    rows, lines = _numbered_rows(dialect, head)
    layout = find_layout(rows, lines, options.header)
    check_shape(1, layout.width)
    if source.size > limits.MAX_CELLS:  # a cell takes at least one byte
        check_shape(sum(chunk.count(b"\n") or chunk.count(b"\r") for chunk in source.chunks()), layout.width)
    body = [row for row in rows[layout.first_row :] if any(row)]
    if not body:
        raise InputError("The table has no rows of data.")

    decimal, mark_to_parse = (options.decimal,) * 2 if options.decimal else _find_decimal(body, layout, separator)
    parser = _Parser(source, dialect, layout, lines[layout.first_row] - 1, mark_to_parse)
    table = parser.parse(options, block_size=min(max(256 * max(map(len, head)), 1 << 22), 1 << 28))
    frame, notes = trim(_to_frame(table), layout, options)

    if parser.remarks:
        notes.append(f"Skipped {counted(len(parser.remarks), 'line')} of remarks: {listing(parser.remarks)}.")
    if separator != "," and not options.separator:
        notes.insert(0, f"Took {MARK_NAMES.get(separator, separator)} as the separator. Override with separator=.")
    if decimal == "," and not options.decimal:
        notes.append("Read commas in numbers as decimal marks. Override with decimal=point.")
    if not source.encoding.startswith("utf") and not options.encoding:
        notes.append(f"Took the encoding to be {source.encoding}. If letters look wrong, override with encoding=.")
    return RawTable(frame, notes, decimal)


def _top_lines(source: Source, header: int | str) -> list[str]:
    """Enough lines to judge by: fewer of them where they are very long."""
    above = header if isinstance(header, int) else 0
    head, long_lines, size = [], 0, 0
    for line in islice(source.lines(), above + HEAD_ROWS):
        head.append(line)
        size += len(line)
        long_lines += len(line) > 1000
        if size > HEAD_CHARACTERS and long_lines > 4 and len(head) > above + 2:
            break
    if not (text := "".join(head).strip()):
        raise InputError("The file is empty.")
    if re.match(r'\[?\s*\{\s*"|<(\?xml|!doctype|html|table)|version https://git-lfs', text, re.IGNORECASE):
        raise InputError(
            f"The file starts with {quoted(text)}, which is not a table. Save it as CSV, Excel or Parquet."
        )
    return head


def _find_separator(head: list[str]) -> str:
    def agreement(separator: str) -> float:
        if not any(separator in line for line in head):
            return 0
        rows = [row for row in Dialect(separator, True).split(head) if any(row)]
        width, count = usual_width(rows)
        return count / len(rows) if width > 1 else 0

    shares = {separator: agreement(separator) for separator in SEPARATORS}
    best = max(shares, key=shares.__getitem__)
    if shares[best] < 0.5 and agreement(" ") > 0.9:
        return " "
    return best if shares[best] else ","


def _find_decimal(body: list[Row], layout: Layout, separator: str) -> tuple[str | None, str]:
    """The decimal mark if the rows show it, and the one for Arrow, which must leave doubtful numbers as text."""
    columns = list(zip(*(sample_cells(row, layout.width) for row in body), strict=True))
    cells = set(chain(*columns))
    decimal = decimal_mark(cells)
    for column in columns:
        if (implied := mark_beside_thousands(column)) and implied != (decimal := decimal or implied):
            raise InputError(
                f"{quoted(next(filter(is_ambiguous, column)))} seems to mark thousands with the {MARK_NAMES[decimal]} "
                "that marks decimals in other columns. Use one convention, or set decimal=comma or decimal=point."
            )
    if decimal:
        return decimal, decimal
    commas = any("," in cell and is_ambiguous(cell) for cell in cells)
    if separator == ";":  # the usual separator where 1.234 is over a thousand
        return None, "." if commas else ","
    return None if commas and separator != "," else ".", "."


def _spaced(head: list[str], separator: str) -> bool:
    return sum(line.count(separator + " ") for line in head) > 0.9 * sum(line.count(separator) for line in head)


def _numbered_rows(dialect: Dialect, lines: Iterable[str]) -> tuple[list[Row], list[int]]:
    """Rows, and the line on which each starts: a quoted cell may span several."""
    reader = dialect.split(lines)
    ends = [(row, reader.line_num) for row in reader]
    return [row for row, _ in ends], [1] + [end + 1 for _, end in ends[:-1]]


class _Parser:
    """Arrow's parser, set up for one file. Its columns are named by position."""

    def __init__(self, source: Source, dialect: Dialect, layout: Layout, skip: int, decimal: str) -> None:
        self.source, self.dialect, self.layout, self.skip, self.decimal = source, dialect, layout, skip, decimal
        self.remarks: list[str] = []
        self.last_remark = 0

    def parse(self, options: ReadOptions, block_size: int) -> pa.Table:
        names = pd.Index(
            unique_names(self.layout.names or [""] * self.layout.width)[0] if options.text or options.verbatim else []
        )
        as_text = [f"f{names.get_loc(name)}" for name in match_names(options.text, names).values()]
        gaps = GAP_SPELLINGS + options.missing
        try:
            # Streaming holds one block of text at a time, but fixes each column's type by the first block.
            table = self._read(lambda *args: arrow_csv.open_csv(*args).read_all(), block_size, gaps, as_text)
        except pa.ArrowInvalid:
            try:
                table = self._read(arrow_csv.read_csv, block_size, gaps, as_text)
            except pa.ArrowInvalid:
                self._refuse_ragged_row()
                raise
        types = table.schema.types
        if self.remarks or pa.binary() in types or self._ends_inside_quotes(table):
            self._refuse_ragged_row()
        # A column of nothing but NA may be a few rows of a text column in which NA is a category.
        if len(table) < HEAD_ROWS and (empty := [f"f{i}" for i, kind in enumerate(types) if kind == pa.null()]):
            table = self._read(arrow_csv.read_csv, block_size, gaps, as_text + empty)
        return table

    def _read(self, reader: Callable[..., pa.Table], block_size: int, gaps: list[str], as_text: list[str]) -> pa.Table:
        self.remarks = []
        rewritten = self.dialect.padded
        with self._unpadded() if rewritten else self.source.open() as stream:
            return reader(
                stream,
                arrow_csv.ReadOptions(
                    column_names=[f"f{i}" for i in range(self.layout.width)],
                    skip_rows=0 if rewritten else self.skip,
                    encoding="utf8" if rewritten else self.source.encoding.replace("_", "-"),
                    block_size=block_size,
                    use_threads=False,
                ),
                arrow_csv.ParseOptions(
                    delimiter=self.dialect.separator, newlines_in_values=True, invalid_row_handler=self._odd_row
                ),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(as_text, pa.string()),
                    null_values=gaps,
                    true_values=[],
                    false_values=[],
                    decimal_point=self.decimal,
                ),
            )

    def _unpadded(self) -> IO[bytes]:
        text = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
        csv.writer(text, delimiter=self.dialect.separator).writerows(self.dialect.split(self._body()))
        (stream := text.detach()).seek(0)
        return stream

    def _body(self) -> Iterator[str]:
        return islice(self.source.lines(), self.skip, None)

    def _odd_row(self, row: arrow_csv.InvalidRow) -> str:
        if not row.text.strip(self.dialect.separator + " \t\x1a\0"):
            return "skip"
        if row.actual_columns > 1 and not row.text.startswith("#"):
            return "error"
        self.remarks.append(row.text)
        return "skip" if len(self.remarks) <= HEAD_ROWS else "error"

    def _ends_inside_quotes(self, table: pa.Table) -> bool:
        """An unclosed quote in the last column swallows the rest of the file without making any row ragged."""
        last = table.column(-1)[-1].as_py() if len(table) else None
        return isinstance(last, str) and last.endswith(("\n", "\r")) or isinstance(last, str) and "\n" in last

    def _refuse_ragged_row(self) -> None:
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
            if len(row) != self.layout.width and "".join(row).strip(" \t\x1a\0") and not row[0].startswith("#"):
                stray = stray or (line, row)
            if stray and len(row) > 1 and any(row) and not row[0].startswith("#"):
                raise InputError(
                    f"Line {stray[0]:,} has {counted(len(stray[1]), 'cell')} where the table has {self.layout.width:,}: "
                    f"{quoted(self.dialect.separator.join(stray[1]))}. Look for a stray or missing separator or quote."
                )
            line = self.skip + reader.line_num + 1


def _to_frame(table: pa.Table) -> pd.DataFrame:
    plain = {pa.null(): pa.float64(), pa.time32("s"): pa.string(), pa.date32(): pa.timestamp("us")}
    if not plain.keys().isdisjoint(types := table.schema.types):
        columns = [c.cast(plain[kind]) if kind in plain else c for c, kind in zip(table.columns, types, strict=True)]
        table = pa.Table.from_arrays(columns, table.column_names)
    return table.to_pandas(use_threads=False)
