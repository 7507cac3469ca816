"""Small views of datasets for kedro-viz."""

import json
from dataclasses import is_dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from kedro_datasets._typing import JSONPreview, TablePreview
from pydantic import BaseModel

from nanselect.evaluation.evidence import Evidence
from nanselect.evaluation.predictions import Predictions
from nanselect.evaluation.study_table import StudyTable
from nanselect.preprocessing.columns import dense
from nanselect.tables.repair.repairs import RepairedTable

ROWS, COLUMNS, ENTRIES = 10, 20, 30


def as_rows(content: pd.DataFrame | StudyTable | Predictions | Evidence | RepairedTable) -> TablePreview:
    if isinstance(content, StudyTable):
        cells = content.cells(np.arange(min(ROWS, content.n_rows)), np.arange(min(COLUMNS, content.n_columns)))
        content = (
            cells if isinstance(cells, pd.DataFrame) else pd.DataFrame(dense(cells), columns=content.names[:COLUMNS])
        )
    elif isinstance(content, Predictions):
        content = content.pooled().sort_values("score", ascending=False)
    elif isinstance(content, RepairedTable):
        content = content.frame
    elif isinstance(content, Evidence):
        content = content.ranking
    return TablePreview(json.loads(content.iloc[:ROWS, :COLUMNS].to_json(orient="split", date_format="iso")))


def as_json(content: Any) -> JSONPreview:
    outline = _outline(content)
    return JSONPreview(json.dumps(outline if isinstance(outline, dict) else {"entries": outline}, default=str))


def _outline(content: Any) -> Any:
    if is_dataclass(content) or isinstance(content, BaseModel):
        content = vars(content)
    if isinstance(content, dict):
        return {str(key): _outline(value) for key, value in islice(content.items(), 2 * ENTRIES)}
    if isinstance(content, list | tuple):
        return [_outline(value) for value in content[:ENTRIES]]
    if isinstance(content, np.ndarray):
        return np.array2string(content, threshold=ENTRIES, precision=3)
    return content
