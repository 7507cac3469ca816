from kedro.pipeline import Node, Pipeline

from nanselect.pipelines.missingness.nodes import simulate_gaps
from nanselect.study.settings import Settings


def create_pipeline(_: Settings) -> Pipeline:
    return Pipeline([Node(simulate_gaps, ["table", "params:stages.missingness"], "masks", name="simulate_gaps")])
