"""`report.html`: one file that opens offline."""

from typing import Any

import pandas as pd
import plotly.graph_objects as go
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.io import to_html
from plotly.offline import get_plotlyjs

from nanselect.evaluation.evidence import Evidence
from nanselect.evaluation.references import ALL_COLUMNS
from nanselect.reporting.figures import metric_title, pruning_path
from nanselect.reporting.sentence import in_words, percent


def render(template: str, **content: Any) -> str:
    """Fill a template. Every value is escaped, so a column's name can never become markup."""
    environment = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    environment.filters |= {
        "percent": lambda share: "–" if pd.isna(share) else percent(share),  # noqa: RUF001
        "in_words": in_words,
        "thousands": "{:,}".format,
        "metric_title": metric_title,
        "figure": _embed,
    }
    return environment.get_template(template).render(plotly=Markup(get_plotlyjs()), **content)


def report_page(
    summary: dict[str, Any], evidence: Evidence, pooled: pd.DataFrame, figures: dict[str, go.Figure]
) -> str:
    as_is = pooled[
        (pooled["missing_rate"] == 0) & ((pooled["k"] == summary["size"]) | (pooled["selector"] == ALL_COLUMNS))
    ]
    path = evidence.loss_path
    return render(
        "report.html",
        summary=summary,
        chosen=evidence.chosen.to_dict("records"),
        comparison=as_is.pivot_table(index="selector", columns="classifier", values="score", sort=False),
        has_gaps=bool(evidence.ranking["missing_share"].any()),
        has_rates=bool(pooled["missing_rate"].any()),
        architecture=evidence.architecture,
        pruning=pruning_path(path) if path is not None and len(path) > 1 else None,
        **figures,
    )


def _embed(figure: go.Figure | dict[str, Any], name: str) -> Markup:
    config = {"displaylogo": False, "responsive": True, "modeBarButtons": [["toImage", "resetScale2d"]]}
    return Markup(to_html(figure, validate=False, full_html=False, include_plotlyjs=False, div_id=name, config=config))
