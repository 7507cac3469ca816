from kedro.pipeline import Node, Pipeline

from nanselect.pipelines.selection.nodes import ranking_with
from nanselect.study.settings import Settings

INPUTS = ["table", "masks", "folds", "params:stages.selection", "params:stages.execution"]


def rankings_of(settings: Settings) -> list[str]:
    return [f"{label}_rankings" for label in settings.selectors or []]


def create_pipeline(settings: Settings) -> Pipeline:
    return Pipeline(
        Node(ranking_with(label), INPUTS, f"{label}_rankings", name="rank_columns", namespace=label)
        for label in settings.selectors or []
    )
