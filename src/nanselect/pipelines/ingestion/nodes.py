import pandas as pd

from nanselect.evaluation.study_table import StudyTable
from nanselect.study.settings import Ingestion
from nanselect.tables.audit.holdout import audit_with_holdout
from nanselect.tables.audit.roles import Findings, audit_table
from nanselect.tables.raw import RawTable
from nanselect.tables.repair.repairs import Recipe, RepairedTable, repair_table


def repair(source: RawTable | pd.DataFrame, settings: Ingestion) -> RepairedTable:
    return repair_table(source if isinstance(source, RawTable) else RawTable(source), settings)


def audit(repaired: RepairedTable, settings: Ingestion) -> tuple[StudyTable, Findings, list[str], Recipe]:
    roles = settings.model_dump(include={"target", "task", "groups", "time", "ignore", "keep"})
    if settings.holdout is None:
        audited, held_out = audit_table(repaired.frame, **roles), None
    else:
        audited, held_out = audit_with_holdout(repaired.frame, settings.holdout, **roles)
    return StudyTable.from_audit(audited, held_out), audited.findings, repaired.notes, repaired.recipe
