from typing import Any

import pandas as pd

from nanselect.models.stored_selection import StoredSelection, apply_selection
from nanselect.study.settings import Ingestion
from nanselect.tables.reading import read_raw


def cut_down(
    selection: StoredSelection, settings: Ingestion, input: Any, samples: Any = None
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]:
    raw = read_raw(input, settings, samples=samples, like=[column.name for column in selection.columns])
    selected, checks = apply_selection(raw, selection)
    return selected, selected, checks
