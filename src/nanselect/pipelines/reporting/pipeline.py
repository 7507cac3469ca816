from kedro.pipeline import Node, Pipeline

from nanselect.study.stages.page import draw_figures, write_report
from nanselect.study.stages.reporting import write_selection, write_summary, write_tables
from nanselect.workflow.dag import for_each_study
from nanselect.workflow.study import ProjectStudy


def create_pipeline() -> Pipeline:
    return for_each_study(study_pipeline, run="main")


def study_pipeline(_: ProjectStudy) -> Pipeline:
    results = ["predictions", "headline", "evidence"]
    figures = ["score_by_size", "score_by_missing_rate", "gap_map"]
    summarised = ["table", "findings", "repairs", *results, "final_model", "params:stages.origin"]
    return Pipeline(
        [
            Node(write_tables, ["predictions", "evidence"], ["scores", "ranking"], name="write_tables"),
            Node(write_summary, summarised, "summary", name="write_summary"),
            Node(write_selection, "final_model", ["selection", "model"], name="write_selection"),
            Node(draw_figures, ["summary", "table", "predictions", "evidence"], figures, name="draw_figures"),
            Node(write_report, ["summary", "table", *results, *figures], "report", name="write_report"),
        ]
    )
