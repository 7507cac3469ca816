"""The figures and the page. They stand apart because Plotly is slow to import, and a score needs neither."""

from typing import Any

from plotly.graph_objects import Figure

from nanselect.evaluation.evidence import Evidence
from nanselect.evaluation.headline import Headline
from nanselect.evaluation.predictions import Predictions
from nanselect.evaluation.study_table import StudyTable
from nanselect.reporting import figures
from nanselect.reporting.page import report_page


def draw_figures(
    table: StudyTable, predictions: Predictions, headline: Headline, evidence: Evidence
) -> tuple[Figure, Figure, Figure]:
    curves = (predictions.pooled(), predictions.metric.name, predictions.chance, headline.classifier)
    by_rate = figures.score_by_missing_rate(*curves, headline.k)
    return figures.score_by_size(*curves), by_rate, figures.gap_map(table, evidence.ranking)


def write_report(
    summary: dict[str, Any],
    predictions: Predictions,
    evidence: Evidence,
    by_size: Figure,
    by_rate: Figure,
    gaps: Figure,
) -> str:
    drawn = {"score_by_size": by_size, "score_by_missing_rate": by_rate, "gap_map": gaps}
    return report_page(summary, evidence, predictions.pooled(), drawn)
