"""One table with its settings: where its files go, and what they must have been made from."""

import hashlib
import re
import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from nanselect.errors import InputError
from nanselect.models.stored_selection import StoredSelection
from nanselect.study.settings import STAGES, SUPERVISED_SELECTORS, UNSUPERVISED_SELECTORS, Execution, Settings
from nanselect.tables.audit.holdout import MARKER
from nanselect.tables.read.source import Source

IN_CONF = ("tables", "datasets", "data_dir", "download", "comparison")
EXAMPLE, EXAMPLE_TARGET = "digits", "digit"


@dataclass(frozen=True)
class Study:
    name: str | None  # its namespace, where a run has several tables
    given: Settings
    out: Path
    file: Path | None  # None for the bundled example and for a catalog dataset
    catalog_entry: dict[str, Any] | None
    holdout_file: Path | None
    selection_file: Path | None

    @cached_property
    def settings(self) -> Settings:
        """The given settings, with the defaults that depend on others filled in."""
        target = EXAMPLE_TARGET if self.given.input is None and self.given.target is None else self.given.target
        target = None if target == "none" else target
        selectors = self.given.selectors or (UNSUPERVISED_SELECTORS if target is None else SUPERVISED_SELECTORS)
        holdout = MARKER if self.holdout_file else self.given.holdout
        # What apply writes must line up with the user's rows, even one that lacks every value.
        empty_rows = self.given.empty_rows or self.selection_file is not None
        filled = {"target": target, "selectors": selectors, "holdout": holdout, "empty_rows": empty_rows}
        return self.given.model_copy(update=filled)

    @property
    def prefix(self) -> str:
        """What the names of its datasets start with."""
        return f"{self.name}." if self.name else ""

    @property
    def title(self) -> str:
        return Path(self.given.input or EXAMPLE).name

    @cached_property
    def file_hash(self) -> str | None:
        return _file_hash(self.file)

    @cached_property
    def folder(self) -> Path:
        """Named by content too, so that another table with the same file name gets another folder."""
        purpose = self.settings.target
        identity: list[object] = [self.file_hash, _file_hash(self.holdout_file), self.catalog_entry, self.given.sheet]
        if self.selection_file is not None:
            purpose = "applied"
            identity.append(StoredSelection.read(self.selection_file))
        words = [self.name or self.title.split(".")[0], "no_target" if purpose is None else str(purpose)]
        mark = short_hash([*identity, str(purpose)])
        return self.out / "-".join([*(re.sub(r"\W+", "_", word)[:40].strip("_") or "_" for word in words), mark])

    def made_with(self, stage: str) -> dict[str, Any]:
        """The settings that a stage's outputs depend on: its own, and those of the stages before it."""
        group, before = STAGES[stage]
        return (self.made_with(before) if before else {}) | self.settings.part(group)

    def node_parameters(self) -> dict[str, Any]:
        return {
            **{stage: self.settings.part(group) for stage, (group, _) in STAGES.items()},
            "execution": self.settings.part(Execution) | {"out": str(self.out), "table": self.name},
            "origin": {
                "input": self.title,
                "command": self._command(),
                "seed": self.given.seed,
                "sha256": self.file_hash,
            },
        }

    def _command(self) -> str:
        """A command that gives this study's results whatever conf held."""
        changed = self.given.model_dump(mode="json", exclude_defaults=True, exclude={*Execution.model_fields, *IN_CONF})
        if self.given.data_dir is not None:
            changed |= {key: str(file) for key, file in (("input", self.file), ("holdout", self.holdout_file)) if file}
        first: dict[str, Any] = {name: changed.pop(name) for name in ("input", "target") if name in changed}
        pairs = _flatten({**first, **changed, "seed": self.given.seed})
        return f"kedro run --params {shlex.quote(','.join(pairs))}"


def _flatten(parameters: dict[str, Any], prefix: str = "") -> list[str]:
    pairs = []
    for name, value in parameters.items():
        if isinstance(value, dict):
            pairs += _flatten(value, f"{prefix}{name}.")
        else:
            text = ";".join(map(str, value)) if isinstance(value, list) else "comma" if value == "," else value
            pairs.append(f"{prefix}{name}={text}")
    return pairs


def short_hash(content: object) -> str:
    return hashlib.sha256(repr(content).encode()).hexdigest()[:8]


def _file_hash(file: Path | None) -> str | None:
    if file is None:
        return None
    if not Source(file).size:  # this also refuses a missing or oversized file
        raise InputError(f"{file.name}: The file is empty.")
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
