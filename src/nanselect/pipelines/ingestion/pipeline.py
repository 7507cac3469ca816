from kedro.pipeline import Node, Pipeline

from nanselect.pipelines.ingestion.nodes import audit, repair
from nanselect.study.settings import Settings


def create_pipeline(_: Settings) -> Pipeline:
    settings = "params:stages.ingestion"
    return Pipeline(
        [
            Node(repair, ["source", settings], "repaired_table", name="repair_cells"),
            Node(audit, ["repaired_table", settings], ["table", "findings", "repairs", "recipe"], name="audit_columns"),
        ]
    )
