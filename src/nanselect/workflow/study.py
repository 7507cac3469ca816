"""One table with its settings: where its files go, and what they must have been made from."""

import hashlib
import re
import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from nanselect.errors import InputError
from nanselect.tables.source import Source
from nanselect.workflow.parameters import STAGES, SUPERVISED_SELECTORS, UNSUPERVISED_SELECTORS, Execution, Settings

EXAMPLE, EXAMPLE_TARGET = "digits", "digit"


@dataclass(frozen=True)
class Study:
    name: str | None  # its namespace, where a run has several tables
    given: Settings
    out: Path
    file: Path | None  # None for the bundled example and for a catalog dataset
    catalog_entry: dict[str, Any] | None
    selection_file: Path | None

    @cached_property
    def settings(self) -> Settings:
        """The given settings, with the defaults that depend on others filled in."""
        target = EXAMPLE_TARGET if self.given.input is None and self.given.target is None else self.given.target
        target = None if target == "none" else target
        selectors = self.given.selectors or (UNSUPERVISED_SELECTORS if target is None else SUPERVISED_SELECTORS)
        return self.given.model_copy(update={"target": target, "selectors": selectors})

    @property
    def title(self) -> str:
        return Path(self.given.input or EXAMPLE).name

    @cached_property
    def file_hash(self) -> str | None:
        if self.file is None:
            return None
        if Source(self.file).size:  # refuses a missing or oversized file before it is read
            with self.file.open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()
        raise InputError(f"{self.file.name}: The file is empty.")

    @cached_property
    def folder(self) -> Path:
        """Named by content too, so that another table with the same file name gets another folder."""
        purpose, identity = self.settings.target, [self.file_hash, self.catalog_entry, self.given.sheet]
        if self.selection_file is not None:
            from nanselect.reporting.stored_selection import StoredSelection

            purpose = "applied"
            identity.append(StoredSelection.read(self.selection_file))
        words = [self.name or self.title.split(".")[0], "no_target" if purpose is None else str(purpose)]
        mark = hashlib.sha256(repr([*identity, str(purpose)]).encode()).hexdigest()[:8]
        return self.out / "-".join([*(re.sub(r"\W+", "_", word)[:40].strip("_") or "_" for word in words), mark])

    def made_with(self, stage: str) -> dict[str, Any]:
        """The settings that a stage's outputs depend on: its own, and those of the stages before it."""
        upstream = list(STAGES)[: list(STAGES).index(stage) + 1]
        return {name: value for step in upstream for name, value in self.settings.part(STAGES[step]).items()}

    def node_parameters(self) -> dict[str, Any]:
        return {
            **{stage: self.settings.part(group) for stage, group in STAGES.items()},
            "execution": self.settings.part(Execution) | {"out": str(self.out)},
            "origin": {
                "input": self.title,
                "command": self._command(),
                "seed": self.given.seed,
                "sha256": self.file_hash,
            },
        }

    def _command(self) -> str:
        """A command that gives this study's results whatever conf held."""
        changed = self.given.model_dump(mode="json", exclude_defaults=True, exclude={*Execution.model_fields})
        first = {name: changed.pop(name) for name in ("input", "target") if name in changed}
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
