from kedro.pipeline import Node, Pipeline

from nanselect.pipelines.preprocessing.pipeline import up_to_preprocessing
from nanselect.pipelines.sensitivity.nodes import report_shapes, score_shapes
from nanselect.workflow.dag import for_each_study
from nanselect.workflow.study import ProjectStudy


def create_pipeline() -> Pipeline:
    return for_each_study(study_pipeline, run="sensitivity")


def study_pipeline(study: ProjectStudy) -> Pipeline:
    inputs = ["table", "folds", "fold_statistics", "params:stages.sensitivity", "params:stages.execution"]
    return up_to_preprocessing(study) + Pipeline(
        [
            Node(score_shapes, inputs, "shapes", name="score_shapes"),
            Node(report_shapes, "shapes", ["sensitivity", "sensitivity_report"], name="report_shapes"),
        ]
    )
