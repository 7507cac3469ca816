"""`selection.json`, and cutting a new table down to it."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, ValidationError

from nanselect.errors import InputError
from nanselect.tables.raw import RawTable
from nanselect.tables.repair.repairs import replay_repairs

FORMAT_VERSION = 1
MIN_SHIFT = 0.05  # a smaller change in a column's share of gaps is not worth a line, however certain


class StoredColumn(BaseModel):
    name: str
    repair: dict[str, Any]
    missing_share: float


class StoredSelection(BaseModel):
    format_version: int = FORMAT_VERSION
    target: str | None
    task: str
    selector: str
    rows: int = Field(gt=0)
    columns: list[StoredColumn] = Field(min_length=1)  # best first

    @classmethod
    def read(cls, path: Path) -> "StoredSelection":
        """Open a `selection.json`, or the one in a results folder."""
        path = path / "selection.json" if path.is_dir() else path
        try:
            content = json.loads(path.read_bytes())
            if (version := content["format_version"]) == FORMAT_VERSION:
                return cls.model_validate(content)
        except FileNotFoundError:
            raise InputError(f"There is no file {path}. Give the selection.json that a run wrote.") from None
        except (ValueError, ValidationError, KeyError, TypeError):
            raise InputError(f"{path} is not a selection.json that a run wrote, or it is damaged.") from None
        raise InputError(
            f"{path} has format version {version!r}; this release reads {FORMAT_VERSION}. Upgrade nanselect."
        )


def apply_selection(raw: RawTable, selection: StoredSelection) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Every row of the chosen columns, repaired as they were in the study, and what differs from that table."""
    repaired = replay_repairs(raw, {column.name: column.repair for column in selection.columns})
    frame = repaired.frame.apply(lambda cells: cells.sparse.to_dense() if hasattr(cells, "sparse") else cells)
    warnings, shares = list(repaired.notes), {}
    for column in selection.columns:
        before, now = column.missing_share, float(frame[column.name].isna().mean())
        shares[column.name] = {"study": before, "new": now}
        pooled = (before * selection.rows + now * len(frame)) / (selection.rows + len(frame))
        noise = np.sqrt(pooled * (1 - pooled) * (1 / selection.rows + 1 / len(frame)))
        if abs(now - before) > max(MIN_SHIFT, 3 * noise):
            warnings.append(f"{column.name!r} is missing in {now:.0%} of the rows, against {before:.0%} in the study.")
    return frame, {"rows": len(frame), "columns": list(frame.columns), "missing_share": shares, "warnings": warnings}
