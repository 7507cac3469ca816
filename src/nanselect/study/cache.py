"""Finished fits on disk, so that a rerun repeats only what is new."""

import hashlib
import pickle
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nanselect.study.storage import replacing

CHECKSUM_BYTES = hashlib.sha256().digest_size


@dataclass(frozen=True)
class FitCache:
    """Each entry is a checksum and then a pickle: a damaged array would still unpickle, as other numbers."""

    folder: Path
    limit_mb: float

    def get(self, key: str) -> Any:
        """The stored result, or None if there is none or it is damaged."""
        path = self.folder / f"{key}.fit"
        try:
            entry = path.read_bytes()
            path.touch()  # its time is when it was last used
        except OSError:
            return None
        content = entry[CHECKSUM_BYTES:]
        return pickle.loads(content) if entry[:CHECKSUM_BYTES] == _checksum(key, content) else None

    def put(self, key: str, result: Any) -> None:
        content = pickle.dumps(result)
        with replacing(self.folder / f"{key}.fit") as draft:
            draft.write_bytes(_checksum(key, content) + content)

    def trim(self) -> None:
        """Remove the least recently used fits until the rest are within the limit."""
        files = []
        for path in self.folder.glob("*.fit"):
            with suppress(FileNotFoundError):  # another run may be trimming too
                status = path.stat()
                files.append((status.st_mtime, status.st_size, path))
        room = self.limit_mb * 1e6
        for _, size, path in sorted(files, reverse=True):
            room -= size
            if room < 0 or not self.limit_mb:
                path.unlink(missing_ok=True)


def _checksum(key: str, content: bytes) -> bytes:
    """It covers the key, so an entry under another's name is damaged too."""
    return hashlib.sha256(key.encode() + content).digest()
