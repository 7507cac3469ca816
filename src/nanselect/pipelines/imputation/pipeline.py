from kedro.pipeline import Node, Pipeline

from nanselect.pipelines.imputation.nodes import measure_imputers
from nanselect.study.settings import Settings


def create_pipeline(_: Settings) -> Pipeline:
    inputs = ["table", "masks", "folds", "params:stages.missingness", "params:stages.execution"]
    return Pipeline([Node(measure_imputers, inputs, "imputer_errors", name="measure_imputers")])
