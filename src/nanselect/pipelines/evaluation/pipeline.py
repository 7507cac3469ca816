from kedro.pipeline import Node, Pipeline

from nanselect.pipelines.evaluation.nodes import explain_choice, pick_winner, plan_grid, predict_held_out
from nanselect.pipelines.selection.pipeline import rankings_of
from nanselect.study.settings import Settings


def create_pipeline(settings: Settings) -> Pipeline:
    data = ["table", "masks", "folds"]
    fitting = ["params:stages.evaluation", "params:stages.execution", *rankings_of(settings)]
    return Pipeline(
        [
            Node(
                plan_grid, ["table", "params:stages.missingness", "params:stages.evaluation"], "grid", name="plan_grid"
            ),
            Node(
                predict_held_out, [*data, "fold_statistics", "grid", *fitting], "predictions", name="predict_held_out"
            ),
            Node(pick_winner, ["table", "predictions", "params:stages.evaluation"], "headline", name="pick_winner"),
            Node(explain_choice, [*data, "headline", *fitting], "evidence", name="explain_choice"),
        ]
    )
