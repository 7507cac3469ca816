from kedro.pipeline import Node, Pipeline

from nanselect.study.stages.ingestion import audit, repair
from nanselect.workflow.dag import for_each_study
from nanselect.workflow.study import ProjectStudy


def create_pipeline() -> Pipeline:
    return for_each_study(study_pipeline)


def study_pipeline(study: ProjectStudy) -> Pipeline:
    settings = "params:stages.ingestion"
    return Pipeline(
        [
            Node(repair, study.table_datasets | {"settings": settings}, "repaired_table", name="repair_cells"),
            Node(audit, ["repaired_table", settings], ["table", "findings", "repairs", "recipe"], name="audit_columns"),
        ]
    )
