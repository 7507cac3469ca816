from kedro.pipeline import Node, Pipeline

from nanselect.pipelines.reporting.nodes import draw_figures, write_report, write_selection, write_summary, write_tables
from nanselect.study.settings import Settings


def create_pipeline(_: Settings) -> Pipeline:
    results = ["predictions", "headline", "evidence"]
    figures = ["score_by_size", "score_by_missing_rate", "gap_map"]
    summarised = ["table", "findings", "repairs", *results, "params:stages.origin"]
    stored = ["table", "findings", "recipe", "headline", "evidence"]
    return Pipeline(
        [
            Node(write_tables, ["predictions", "evidence"], ["scores", "ranking"], name="write_tables"),
            Node(write_summary, summarised, "summary", name="write_summary"),
            Node(write_selection, stored, "selection", name="write_selection"),
            Node(draw_figures, ["table", *results], figures, name="draw_figures"),
            Node(write_report, ["summary", "predictions", "evidence", *figures], "report", name="write_report"),
        ]
    )
