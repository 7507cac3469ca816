"""Excel, Parquet, ARFF and svmlight, each on its field's usual reader."""

import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from nanselect.errors import InputError, unknown
from nanselect.tables.names import listing, match_names, quoted, words
from nanselect.tables.options import ReadOptions
from nanselect.tables.raw import RawTable
from nanselect.tables.read.layout import HEAD_ROWS, find_layout
from nanselect.tables.read.source import CHUNK, MAX_BYTES, Source, check_shape
from nanselect.tables.read.trimming import trim

MAX_WORKBOOK_BYTES = 4_000_000_000  # once unpacked
MAX_SHEET_CELLS = 100_000_000  # also for ARFF: each becomes a Python object on the way
SVMLIGHT_START = re.compile(
    rb"(?:#[^\n]*\n|[-+.\de]*[ \t]*\r?\n)*+"  # comments, and rows of nothing but zeros
    rb"[-+.\de]+(?:[ \t]+qid:\d+)?[ \t]+\d+:[-+.\de]+(?:[ \t]+\d+:|[ \t]*(?:[\r\n#]|$))"
)


def read_excel(source: Source, options: ReadOptions) -> RawTable:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    _check_workbook_size(source)
    with source.open() as stream:
        workbook = CalamineWorkbook.from_filelike(stream)
    notes = []
    if options.sheet is not None:
        name = _find_sheet(str(options.sheet), workbook.sheet_names)
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    else:
        sheets = [
            workbook.get_sheet_by_name(about.name, load_merged_cells=False)
            for about in workbook.sheets_metadata
            if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
        ]
        if not (sheets := [sheet for sheet in sheets if sheet.height]):
            raise InputError("The workbook is empty.")
        # The first sheet, unless it is a page of notes beside a far larger table.
        largest = max(sheet.height * sheet.width for sheet in sheets)
        sheet = next(sheet for sheet in sheets if sheet.height * sheet.width >= largest / 5)
        if others := [other.name for other in sheets if other is not sheet]:
            notes.append(f"Read the sheet {sheet.name!r}, not {listing(others)}. Override with sheet=.")
    rows = sheet.to_python(skip_empty_area=False)
    above = options.header if isinstance(options.header, int) else 0
    head = [[_spelled(cell) for cell in row] for row in rows[: (sheet.start or (0,))[0] + above + HEAD_ROWS]]
    layout = find_layout(head, list(range(1, len(head) + 1)), options.header)
    cells = np.array(rows[layout.first_row :], dtype=object).reshape(-1, layout.width)
    cells[cells == ""] = np.nan
    frame, trimmed = trim(pd.DataFrame(cells, dtype=object), layout, options)
    return RawTable(frame.infer_objects(), notes + trimmed)


def _spelled(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _find_sheet(wanted: str, names: list[str]) -> str:
    if found := match_names([wanted], pd.Index(names)):
        return found[wanted]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise unknown("sheet", wanted, names)


def _check_workbook_size(source: Source) -> None:
    """A small workbook can unpack to a huge one, and one far-off cell makes the reader allocate all up to it."""
    if source.size > MAX_WORKBOOK_BYTES:
        raise InputError(f"The workbook is larger than the limit of {MAX_WORKBOOK_BYTES:,} bytes.")
    if not source.head.startswith(b"PK"):
        return
    with source.open() as stream, zipfile.ZipFile(stream) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise InputError(f"The workbook unpacks to more than the limit of {MAX_WORKBOOK_BYTES:,} bytes.")
        for name in archive.namelist():
            if "worksheets/" not in name or not name.endswith(".xml"):
                continue
            rows, columns, tail = 0, 0, b""
            with archive.open(name) as sheet:
                while chunk := sheet.read(CHUNK):
                    if filled := re.findall(rb' r="([A-Z]{1,7})(\d{1,10})"[^<>/]*>', tail + chunk):
                        letters, numbers = map(set, zip(*filled, strict=True))
                        rows = max(rows, *map(int, numbers))
                        columns = max(columns, *map(_column_number, letters))
                    tail = chunk[-200:]
            if rows * columns > MAX_SHEET_CELLS:
                raise InputError(
                    f"A sheet reaches row {rows:,} and column {columns:,}; the limit is {MAX_SHEET_CELLS:,} cells. "
                    "Clear any stray cell, or save the table as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def read_parquet(source: Source, options: ReadOptions) -> RawTable:
    from pyarrow import parquet

    with source.open() as stream:
        file = parquet.ParquetFile(stream)
        about = file.metadata
        check_shape(about.num_rows, about.num_columns)
        if sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups)) > MAX_BYTES:
            raise InputError(f"The file unpacks to more than the limit of {MAX_BYTES:,} bytes.")
        table = file.read()
    try:
        frame = table.to_pandas(date_as_object=False)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"The file's description of its columns is damaged: {quoted(error)}.") from None
    return RawTable(frame)


def read_arff(source: Source, options: ReadOptions) -> RawTable:
    import arff

    declared = Counter(line.lstrip().lower().startswith("@attribute") for line in source.lines())
    if declared[True] * declared[False] > MAX_SHEET_CELLS:
        raise InputError(f"The limit for ARFF is {MAX_SHEET_CELLS:,} cells. Save the table as CSV or svmlight.")
    # The reader has no date type; as text, dates are recognised like any others.
    dated = re.compile(r"""(?i)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)date\b.*""")
    last = (0, "")

    def lines() -> Iterator[str]:
        nonlocal last
        for last in enumerate(source.lines(), 1):
            yield dated.sub(r"\1string", last[1])

    try:
        content = arff.load(lines())
    except UnicodeError:
        raise
    except (arff.ArffException, ValueError) as error:  # the reader's own messages break on a % in the line
        fault = " ".join(words(type(error).__name__))
        raise InputError(f"Line {last[0]:,} is not valid ARFF ({fault}): {quoted(last[1].strip())}.") from None
    frame = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
    return RawTable(frame, decimal=".")


def read_svmlight(source: Source, options: ReadOptions) -> RawTable:
    """Sparse columns f1, f2, ... named by the file's own indices, so that two files of one study agree."""
    from sklearn.datasets import load_svmlight_file

    check_shape(sum(chunk.count(b":") for chunk in source.chunks()), 1)
    with source.open() as stream:
        try:
            matrix, target = load_svmlight_file(stream, zero_based=True)
        except (ValueError, OverflowError) as error:
            raise InputError(f"Line {_first_bad_line(source):,} is not valid svmlight: {error}") from None
    check_shape(1, matrix.shape[1])
    first = 0 if (matrix.indices == 0).any() else 1
    names = [f"f{index}" for index in range(first, matrix.shape[1])]
    frame = pd.DataFrame.sparse.from_spmatrix(matrix.tocsc()[:, first:], columns=names)
    with warnings.catch_warnings(action="ignore", category=pd.errors.PerformanceWarning):  # sparse is fragmented
        frame["target"] = target
    return RawTable(frame)


def _first_bad_line(source: Source) -> int:
    from sklearn.datasets import load_svmlight_file

    number = 0
    for number, line in enumerate(source.lines(), 1):  # noqa: B007
        try:
            load_svmlight_file(io.BytesIO(line.encode()), zero_based=True)
        except (ValueError, OverflowError):
            break
    return number
