from kedro.pipeline import Node, Pipeline

from nanselect.study.stages.ingestion import audit, repair
from nanselect.workflow.dag import for_each_study
from nanselect.workflow.study import ProjectStudy


def create_pipeline() -> Pipeline:
    return for_each_study(study_pipeline)


def study_pipeline(study: ProjectStudy) -> Pipeline:
    settings = "params:stages.ingestion"
    tables = dict(study.table_datasets)
    costs = [tables.pop("costs")] if "costs" in tables else []
    audited = ["table", "findings", "repairs", "recipe"]
    return Pipeline(
        [
            Node(repair, tables | {"settings": settings}, "repaired_table", name="repair_cells"),
            Node(audit, ["repaired_table", settings, *costs], audited, name="audit_columns"),
        ]
    )
