"""Finished fits on disk, so that a rerun repeats only what is new."""

import pickle
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nanselect.study.storage import replacing


@dataclass(frozen=True)
class FitCache:
    out: Path
    limit_mb: float

    @property
    def folder(self) -> Path:
        return self.out / "cache"

    def get(self, key: str) -> Any:
        """The stored result, or None if there is none or it is damaged."""
        path = self.folder / f"{key}.fit"
        with suppress(Exception):
            result = pickle.loads(path.read_bytes())
            path.touch()  # its time is when it was last used
            return result
        return None

    def put(self, key: str, result: Any) -> None:
        if self.limit_mb:
            with replacing(self.folder / f"{key}.fit") as draft:
                draft.write_bytes(pickle.dumps(result))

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
