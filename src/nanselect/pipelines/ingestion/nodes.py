import pandas as pd

from nanselect.preprocessing.study_table import StudyTable
from nanselect.tables.audit import Findings, audit_table
from nanselect.tables.raw import RawTable
from nanselect.tables.repairs import Recipe, RepairedTable, repair_table
from nanselect.workflow.parameters import Ingestion


def repair(source: RawTable | pd.DataFrame, settings: Ingestion) -> RepairedTable:
    return repair_table(source if isinstance(source, RawTable) else RawTable(source), settings)


def audit(repaired: RepairedTable, settings: Ingestion) -> tuple[StudyTable, Findings, list[str], Recipe]:
    roles = settings.model_dump(include={"target", "task", "groups", "time", "ignore", "keep"})
    audited = audit_table(repaired.frame, **roles)
    return StudyTable.from_audit(audited), audited.findings, repaired.notes, repaired.recipe
