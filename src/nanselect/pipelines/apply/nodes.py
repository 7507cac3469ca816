from typing import Any

import pandas as pd

from nanselect.models.stored_model import StoredModel
from nanselect.study.publishing import NoFile
from nanselect.study.settings import Ingestion
from nanselect.tables.reading import read_raw


def cut_down(
    model: StoredModel, settings: Ingestion, input: Any, samples: Any = None
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame | NoFile, dict[str, Any]]:
    stored = model.selection
    needed = [column.name for column in stored.columns + stored.adjusting]
    if stored.identifier is not None:
        needed.append(stored.identifier)
    applied = model.apply(read_raw(input, settings, samples=samples, like=needed), settings.missing)
    predictions = NoFile() if applied.predictions is None else applied.predictions
    return applied.selected, applied.selected, predictions, applied.checks
