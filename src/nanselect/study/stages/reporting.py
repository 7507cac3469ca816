"""The content of the result files, apart from the page."""

from importlib.metadata import version
from typing import Any

import pandas as pd

from nanselect.evaluation.evidence import Evidence
from nanselect.evaluation.headline import Headline
from nanselect.evaluation.predictions import Predictions
from nanselect.evaluation.study_table import StudyTable
from nanselect.models.stored_selection import StoredColumn, StoredSelection
from nanselect.reporting.summary import summarise
from nanselect.tables.audit.roles import Findings
from nanselect.tables.repair.steps import Steps


def write_tables(predictions: Predictions, evidence: Evidence) -> tuple[pd.DataFrame, pd.DataFrame]:
    return predictions.by_fold(), evidence.ranking


def write_summary(
    table: StudyTable,
    findings: Findings,
    repairs: list[str],
    predictions: Predictions,
    headline: Headline,
    evidence: Evidence,
    origin: dict[str, Any],
) -> dict[str, Any]:
    return summarise(table, findings, repairs, predictions, headline, evidence) | {
        **{name: origin[name] for name in ("input", "command", "seed")},
        "data_hash": origin["sha256"] or table.digest,
        "version": version("nanselect"),
    }


def write_selection(
    table: StudyTable, findings: Findings, steps: Steps, headline: Headline, evidence: Evidence
) -> dict[str, Any]:
    columns = [
        StoredColumn(name=row.column, repair=steps[row.column], missing_share=row.missing_share)
        for row in evidence.chosen.itertuples()
    ]
    about = {"target": findings.target, "task": table.task, "selector": headline.selector, "rows": table.n_rows}
    return StoredSelection.model_validate(about | {"columns": columns}).model_dump(mode="json")
