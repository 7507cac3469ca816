from kedro.pipeline import Node, Pipeline

from nanselect.pipelines.apply.nodes import cut_down
from nanselect.study.settings import Settings


def create_pipeline(_: Settings) -> Pipeline:
    outputs = ["selected_csv", "selected_parquet", "apply_checks"]
    return Pipeline([Node(cut_down, ["source", "stored_selection"], outputs, name="cut_down", tags="apply")])
