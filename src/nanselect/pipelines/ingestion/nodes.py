import pandas as pd

from nanselect.preprocessing.study_table import StudyTable
from nanselect.tables.audit import Findings, audit_table
from nanselect.tables.holdout import audit_with_holdout
from nanselect.tables.raw import RawTable
from nanselect.tables.repairs import Recipe, RepairedTable, repair_table
from nanselect.workflow.parameters import Ingestion


def repair(source: RawTable | pd.DataFrame, settings: Ingestion) -> RepairedTable:
    return repair_table(source if isinstance(source, RawTable) else RawTable(source), settings)


def audit(repaired: RepairedTable, settings: Ingestion) -> tuple[StudyTable, Findings, list[str], Recipe]:
    roles = settings.model_dump(include={"target", "task", "groups", "time", "ignore", "keep"})
    if settings.holdout is None:
        audited, held_out = audit_table(repaired.frame, **roles), None
    else:
        audited, held_out = audit_with_holdout(repaired.frame, settings.holdout, **roles)
    return StudyTable.from_audit(audited, held_out), audited.findings, repaired.notes, repaired.recipe
