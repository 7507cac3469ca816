from kedro.pipeline import Node, Pipeline

from nanselect.pipelines.selection.pipeline import rankings_of
from nanselect.study.stages.evaluation import explain_choice, pick_winner, plan_grid, predict_held_out
from nanselect.workflow.dag import for_each_study
from nanselect.workflow.study import ProjectStudy


def create_pipeline() -> Pipeline:
    return for_each_study(study_pipeline, run="main")


def study_pipeline(study: ProjectStudy) -> Pipeline:
    data = ["table", "masks", "folds"]
    fitting = ["params:stages.evaluation", "params:stages.execution", *rankings_of(study)]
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
