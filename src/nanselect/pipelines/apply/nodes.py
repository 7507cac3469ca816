from typing import Any

import pandas as pd

from nanselect.models.stored_selection import StoredSelection, apply_selection
from nanselect.study.stages.ingestion import as_raw
from nanselect.tables.raw import RawTable


def cut_down(
    source: RawTable | pd.DataFrame, selection: StoredSelection
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]:
    selected, checks = apply_selection(as_raw(source), selection)
    return selected, selected, checks
