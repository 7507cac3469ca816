from kedro.pipeline import Node, Pipeline

from nanselect.pipelines.sensitivity.nodes import report_shapes, score_shapes
from nanselect.study.settings import Settings


def create_pipeline(_: Settings) -> Pipeline:
    inputs = ["table", "folds", "fold_statistics", "params:stages.sensitivity", "params:stages.execution"]
    return Pipeline(
        [
            Node(score_shapes, inputs, "shapes", name="score_shapes"),
            Node(report_shapes, "shapes", ["sensitivity", "sensitivity_report"], name="report_shapes"),
        ]
    )
