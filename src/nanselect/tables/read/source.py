"""A file's bytes and text, unpacked if compressed, and the limits on its size."""

import bz2
import codecs
import gzip
import hashlib
import io
import lzma
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import chardet
import pyarrow as pa

from nanselect.errors import InputError

MAX_BYTES = 16_000_000_000  # once unpacked
MAX_CELLS = 1_000_000_000
MAX_COLUMNS = 2_000_000
MAX_LINE = 64_000_000  # characters
CHUNK = 1 << 22


def _open_only_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        # macOS adds hidden files of its own to an archive.
        files = [file for file in archive.infolist() if not (file.is_dir() or Path(file.filename).name.startswith("."))]
        if len(files) != 1:
            raise InputError(f"The archive holds {len(files)} files. Unpack it and give the one with the table.")
        if files[0].flag_bits & 1:
            raise InputError("The archive needs a password. Unpack it first.")
        return archive.open(files[0])


UNPACKERS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_only_member,
    ".zst": lambda path: io.BufferedReader(pa.input_stream(str(path), compression="zstd")),
}


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"The table has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")
    if rows * columns > MAX_CELLS:
        raise InputError(f"The table has {rows:,} rows of {columns:,} columns; the limit is {MAX_CELLS:,} cells.")


@dataclass
class Source:
    """A file that can be opened any number of times, so that no reader has to hold all of it."""

    path: Path
    given_encoding: str | None = None

    def __post_init__(self) -> None:
        if self.path.is_dir():
            raise InputError(f"{self.path} is a folder. Give the file that holds the table.")
        if not self.path.exists():
            others = [entry.name for entry in self.path.parent.glob("*")]
            nearest = get_close_matches(self.path.name, others, n=1)
            raise InputError(f"There is no file {self.path}." + (f" Did you mean {nearest[0]!r}?" if nearest else ""))

    @property
    def compressed(self) -> bool:
        return self.path.suffix.lower() in UNPACKERS

    def open(self) -> IO[bytes]:
        return UNPACKERS[self.path.suffix.lower()](self.path) if self.compressed else self.path.open("rb")

    def chunks(self) -> Iterator[bytes]:
        with self.open() as stream:
            while chunk := stream.read(CHUNK):
                yield chunk

    @cached_property
    def size(self) -> int:
        """Bytes once unpacked, counted without keeping them: an archive's own figure may be false."""
        size = 0
        for part in map(len, self.chunks()) if self.compressed else [self.path.stat().st_size]:
            if (size := size + part) > MAX_BYTES:
                raise InputError(f"The file holds more than the limit of {MAX_BYTES:,} bytes.")
        return size

    @cached_property
    def head(self) -> bytes:
        """The first few megabytes, cut between lines."""
        with self.open() as stream:
            head = stream.read(CHUNK)
        return head if len(head) < CHUNK else head.rpartition(b"\n")[0] or head

    @cached_property
    def encoding(self) -> str:
        if self.given_encoding:
            return self.given_encoding
        if (guess := chardet.detect(self.head, max_bytes=CHUNK)["encoding"]) is None:
            raise InputError("This is not text, Excel or Parquet. If it is text, name its encoding with encoding=.")
        return "utf-8" if guess == "ascii" else codecs.lookup(guess).name  # accents may yet come after the head

    def lines(self) -> Iterator[str]:
        with self.open() as stream, io.TextIOWrapper(stream, self.encoding) as text:
            while line := text.readline(MAX_LINE):
                if len(line) == MAX_LINE:
                    raise InputError(f"A line is longer than the limit of {MAX_LINE:,} characters.")
                yield line.removeprefix("\ufeff")


def file_digest(path: Path) -> str:
    """The SHA-256 of an input as it lies on disk. One that is missing, empty or too large is refused."""
    if not Source(path).size:
        raise InputError(f"{path.name}: The file is empty.")
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
