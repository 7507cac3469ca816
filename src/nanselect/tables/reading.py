"""A file of any supported format becomes a data frame."""

import csv
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from nanselect.errors import InputError
from nanselect.tables.options import ReadOptions
from nanselect.tables.raw import RawTable, as_frame
from nanselect.tables.read import formats
from nanselect.tables.read.delimited import read_delimited
from nanselect.tables.read.source import Source
from nanselect.tables.repair.repairs import repair_table

__all__ = ["RawTable", "read_raw", "read_table"]

# What the libraries raise for a damaged file.
DAMAGE = (
    OSError,
    EOFError,
    UnicodeError,
    csv.Error,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    pa.ArrowException,
    CalamineError,
)


def read_table(path: str | os.PathLike[str], **options: Any) -> pd.DataFrame:
    """Read CSV, TSV, Excel, Parquet, ARFF or svmlight into a frame of numbers, text and dates, with gaps as NaN.

    `options` are the fields of `ReadOptions`, such as `sheet`, `separator` or `missing`. What was repaired, and how
    to override it, is in the result's `attrs["repairs"]`. A file that cannot be read raises `InputError`.
    """
    settings = ReadOptions.checked(**options)
    return repair_table(read_raw(path, settings), settings).frame


def read_raw(
    path: Any,
    options: ReadOptions,
    *,
    target: str | int | None = None,
    ignore: Sequence[str] = (),
    samples: Any = None,
    like: Sequence[str] = (),
) -> RawTable:
    """Find the table in a file or a data frame and read its cells, without repairing them."""
    if not isinstance(path, str | os.PathLike):
        return RawTable(as_frame(path))
    source = Source(Path(path).expanduser(), options.encoding)
    try:
        if not source.size:
            raise InputError("The file is empty.")
        return _reader(source)(source, options)
    except InputError as error:
        raise InputError(f"{source.path.name}: {error}") from None
    except UnicodeDecodeError as error:
        raise InputError(
            f"{source.path.name}: The text is not {error.encoding} throughout, as in "
            f"{error.object[max(error.start - 12, 0) : error.end + 12]!r}. Name its encoding with encoding=."
        ) from None
    except DAMAGE as error:
        raise InputError(f"{source.path.name} cannot be read: {' '.join(str(error).split())[:200]}") from error


def _reader(source: Source) -> Callable[[Source, ReadOptions], RawTable]:
    """Go by the content: many an exported .xls is really CSV, and many files have no extension."""
    if source.head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return formats.read_excel
    if source.head.startswith((b"PAR1\x15", b"PAR1\x00")):
        return formats.read_parquet
    if re.search(rb"(?i)(?:^|[\r\n]|\xbb\xbf)[ \t]*@relation\s", source.head[:100_000]):
        return formats.read_arff
    if formats.SVMLIGHT_START.match(source.head[:100_000]):
        return formats.read_svmlight
    return read_delimited
