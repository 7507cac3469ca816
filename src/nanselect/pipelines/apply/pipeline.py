from kedro.pipeline import Node, Pipeline

from nanselect.pipelines.apply.nodes import cut_down
from nanselect.workflow.dag import for_each_study
from nanselect.workflow.study import ProjectStudy


def create_pipeline() -> Pipeline:
    return for_each_study(study_pipeline)


def study_pipeline(study: ProjectStudy) -> Pipeline:
    outputs = ["selected_csv", "selected_parquet", "applied_predictions", "apply_checks"]
    tables = {parameter: name for parameter, name in study.table_datasets.items() if parameter in ("input", "samples")}
    inputs = tables | {"model": "stored_selection", "settings": "params:stages.ingestion"}
    return Pipeline([Node(cut_down, inputs, outputs, name="cut_down", tags="apply")])
