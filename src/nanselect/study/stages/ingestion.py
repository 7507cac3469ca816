"""Repair the table's cells, and audit its columns and rows."""

import pandas as pd

from nanselect.evaluation.study_table import StudyTable
from nanselect.study.settings import Ingestion
from nanselect.tables.audit.holdout import append_held_out, audit_with_holdout
from nanselect.tables.audit.roles import Findings, audit_table
from nanselect.tables.raw import RawTable
from nanselect.tables.repair.repairs import Recipe, RepairedTable, repair_table


def repair(
    settings: Ingestion, input: RawTable | pd.DataFrame, holdout: RawTable | pd.DataFrame | None = None
) -> RepairedTable:
    """Each table comes under the name of its parameter."""
    table = as_raw(input)
    if holdout is not None:
        table = append_held_out(table, as_raw(holdout))
    return repair_table(table, settings)


def as_raw(table: RawTable | pd.DataFrame) -> RawTable:
    return table if isinstance(table, RawTable) else RawTable(table)


def audit(repaired: RepairedTable, settings: Ingestion) -> tuple[StudyTable, Findings, list[str], Recipe]:
    roles = settings.model_dump(include={"target", "task", "groups", "time", "ignore", "keep"})
    if settings.holdout is None:
        audited, held_out = audit_table(repaired.frame, **roles), None
    else:
        audited, held_out = audit_with_holdout(repaired.frame, settings.holdout, **roles)
    return StudyTable.from_audit(audited, held_out), audited.findings, repaired.notes, repaired.recipe
