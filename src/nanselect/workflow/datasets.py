"""The catalog's datasets: the user's table, the stages' intermediates, and the result files."""

import json
import os
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from kedro.io import AbstractDataset, DatasetError
from kedro_datasets._typing import JSONPreview, TablePreview

from nanselect.errors import InputError
from nanselect.models.stored_selection import StoredSelection
from nanselect.reporting.spreadsheet import write_csv
from nanselect.study.storage import code_version, replacing
from nanselect.tables.audit.holdout import append_held_out
from nanselect.tables.options import ReadOptions
from nanselect.tables.reading import RawTable, read_raw
from nanselect.workflow.previews import as_json, as_rows
from nanselect.workflow.study import EXAMPLE_TARGET


class _FileDataset(AbstractDataset):
    def __init__(self, filepath: str | None, metadata: dict[str, Any] | None = None) -> None:
        self._filepath, self.metadata = filepath, metadata

    @property
    def path(self) -> Path:
        return Path(self._filepath or "")

    def save(self, data: Any) -> None:
        raise DatasetError(f"{type(self).__name__} is read-only.")

    def _exists(self) -> bool:
        return self.path.exists()

    def _describe(self) -> dict[str, Any]:
        return {"filepath": self._filepath}


class SourceDataset(_FileDataset):
    """The user's file, or scikit-learn's digits when there is none."""

    def __init__(
        self, filepath: str | None, holdout: str | None, options: dict[str, Any], metadata: dict[str, Any] | None = None
    ) -> None:
        super().__init__(filepath, metadata)
        self._holdout, self._options = holdout, ReadOptions(**options)

    def load(self) -> RawTable:
        if self._filepath is not None:
            table = read_raw(self._filepath, self._options)
            return table if self._holdout is None else append_held_out(table, read_raw(self._holdout, self._options))
        from sklearn.datasets import load_digits

        return RawTable(load_digits(as_frame=True).frame.rename(columns={"target": EXAMPLE_TARGET}))

    def preview(self) -> TablePreview:
        return as_rows(self.load().frame)


class SelectionDataset(_FileDataset):
    """The `selection.json` of an earlier run."""

    def load(self) -> StoredSelection:
        if self._filepath is None:
            raise InputError("The apply pipeline needs selection=PATH: the selection.json of an earlier run.")
        return StoredSelection.read(self.path)


class StageDataset(_FileDataset):
    """A stage's output, stamped with the data, settings and code that made it. It refuses to load under others.

    Arrays are mapped from disk, so nodes and workers share one copy of a large table.
    """

    def __init__(
        self, filepath: str, stage: str, folder: str, settings: dict[str, Any], metadata: dict[str, Any] | None = None
    ) -> None:
        super().__init__(filepath, metadata)
        self._stage, self._settings = stage, settings
        self._stamp_path = self.path.with_suffix(".stamp")
        # A catalog dataset can change under the same folder name, so the ingested table's own hash is tracked.
        self._digest_path = Path(folder) / "intermediate" / "table.digest"

    def save(self, data: Any) -> None:
        with replacing(self.path) as draft:
            joblib.dump(data, draft)
            self._stamp_path.unlink(missing_ok=True)  # a crash from here on leaves no stamp, never a wrong one
        if hasattr(data, "digest"):
            with replacing(self._digest_path) as draft:
                draft.write_text(data.digest)
        with replacing(self._stamp_path) as draft:
            draft.write_text(json.dumps(self._stamp()))

    def load(self) -> Any:
        if fault := self._fault():
            raise InputError(
                f"The intermediate {self.path.stem!r} {fault}. Rerun the {self._stage} stage first: "
                f"add --pipelines {self._stage} to the same parameters."
            )
        return joblib.load(self.path, mmap_mode="r")

    def preview(self) -> JSONPreview:
        return as_json(self.load())

    def _exists(self) -> bool:
        return self._fault() is None

    def _stamp(self) -> dict[str, Any]:
        digest = self._digest_path.read_text() if self._stage != "ingestion" and self._digest_path.exists() else None
        return {"settings": self._settings, "data": digest, "code": code_version(), "bytes": self.path.stat().st_size}

    def _fault(self) -> str | None:
        try:
            saved, wanted = json.loads(self._stamp_path.read_text()), self._stamp()
        except (OSError, ValueError):
            return "is missing for this table and target"
        for name, value in self._settings.items():
            if (before := saved["settings"].get(name)) != value:
                return f"was made with {name}={_shown(before)}, not {_shown(value)}"
        reasons = {"data": "was made from other data", "code": "was made by another version", "bytes": "is damaged"}
        return next((reason for key, reason in reasons.items() if saved[key] != wanted[key]), None)


class StageTableDataset(StageDataset):
    """A `StageDataset` that previews as a table."""

    def preview(self) -> TablePreview:
        return as_rows(self.load())


class ResultDataset(_FileDataset):
    """A result file, in the format of its suffix.

    It is saved under a hidden name, and published with the others once the whole run has succeeded. A crash or a full
    disk therefore leaves the earlier results whole, and matching one another.
    """

    _pending: Path | None = None

    def save(self, data: Any) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._pending = pending = self.path.with_name(f".{self.path.name}.pending")
        if self.path.suffix == ".csv":
            write_csv(data, pending)
        elif self.path.suffix == ".parquet":
            data.to_parquet(pending)
        else:
            text = json.dumps(data, indent=2, ensure_ascii=False) + "\n" if self.path.suffix == ".json" else data
            pending.write_text(text, encoding="utf-8")
        with pending.open("rb+") as written:
            os.fsync(written.fileno())

    def load(self) -> Any:
        path = self._pending or self.path
        if self.path.suffix == ".csv":
            return pd.read_csv(path, keep_default_na=False, na_values=[""])
        if self.path.suffix == ".parquet":
            return pd.read_parquet(path)
        text = path.read_text(encoding="utf-8")
        return json.loads(text) if self.path.suffix == ".json" else text

    def finish(self, publish: bool) -> None:
        if self._pending is not None and publish:
            self._pending.replace(self.path)
        elif self._pending is not None:
            self._pending.unlink(missing_ok=True)
        self._pending = None

    def _exists(self) -> bool:
        return False  # it carries no stamp, so --only-missing-outputs must not trust it


class ResultTableDataset(ResultDataset):
    def preview(self) -> TablePreview:
        return as_rows(self.load())


class ResultJSONDataset(ResultDataset):
    def preview(self) -> JSONPreview:
        return as_json(self.load())


def _shown(value: Any) -> str:
    return "auto" if value is None else ";".join(map(str, value)) or "[]" if isinstance(value, list) else str(value)
