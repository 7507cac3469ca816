from kedro.pipeline import Node, Pipeline

from nanselect.pipelines.selection.pipeline import rankings_of
from nanselect.study.stages.evaluation import explain_choice, fit_final_model, pick_winner, plan_grid, predict_held_out
from nanselect.workflow.dag import for_each_study
from nanselect.workflow.study import ProjectStudy


def create_pipeline() -> Pipeline:
    return for_each_study(study_pipeline, run="main")


def study_pipeline(study: ProjectStudy) -> Pipeline:
    data = ["table", "masks", "folds"]
    settings = "params:stages.evaluation"
    work = ["params:stages.execution", *rankings_of(study)]
    refitting = [*data, "findings", "recipe", "grid", "headline", "params:stages.preprocessing", *work]
    return Pipeline(
        [
            Node(plan_grid, ["table", "params:stages.missingness", settings], "grid", name="plan_grid"),
            Node(
                predict_held_out,
                [*data, "fold_statistics", "grid", settings, *work],
                "predictions",
                name="predict_held_out",
            ),
            Node(pick_winner, ["table", "predictions", settings], "headline", name="pick_winner"),
            Node(explain_choice, [*data, "headline", settings, *work], "evidence", name="explain_choice"),
            Node(fit_final_model, refitting, "final_model", name="fit_final_model"),
        ]
    )
