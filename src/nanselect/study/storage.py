"""Writing files whole or not at all, and knowing which code wrote them."""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout

# Reporting and the Kedro layer are left out: changing them makes no fit stale.
COMPUTING_PACKAGES = ("stats", "targets", "tables", "preprocessing", "missingness", "selectors", "models", "evaluation")
COMPUTING_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "torch", "numba", "xgboost")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path to write, which takes `path`'s place only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of a study's folder."""
    locks = folder.parent / ".locks"
    locks.mkdir(parents=True, exist_ok=True)
    lock = FileLock(locks / folder.name)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        print(f"Waiting for another run in {folder}", file=sys.stderr)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@cache
def code_version() -> str:
    package = Path(__file__).parent.parent
    digest = hashlib.sha256(" ".join(map(version, COMPUTING_LIBRARIES)).encode())
    for file in sorted(file for name in COMPUTING_PACKAGES for file in (package / name).rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]
