"""The report's Plotly figures."""

from html import escape
from itertools import cycle

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from nanselect.evaluation.references import ALL_COLUMNS, REFERENCES
from nanselect.evaluation.study_table import StudyTable
from nanselect.preprocessing.columns import dense

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a6a00", "#332288")
GREY = "#6b7280"
METRIC_TITLES = {"r2": "R²", "reconstruction_r2": "Reconstruction R²", "roc_auc": "ROC AUC"}
MAP_COLUMNS, MAP_BANDS = 40, 100
AVERAGE = "mean of the models"


def metric_title(metric: str) -> str:
    return METRIC_TITLES.get(metric, metric.replace("_", " ").capitalize())


def new_figure(x_title: str, y_title: str) -> go.Figure:
    axis = {"gridcolor": "#e5e7eb", "zeroline": False, "automargin": True}
    layout = {
        "template": "none",
        "font": {"family": "system-ui, sans-serif", "size": 13},
        "margin": {"l": 60, "r": 20, "t": 50, "b": 50},
        "height": 420,
        "xaxis": {"title": {"text": x_title}, **axis},
        "yaxis": {"title": {"text": y_title}, **axis},
    }
    return go.Figure(layout=layout)


def label(text: str) -> str:
    """Plotly reads some HTML in its labels, and users' text must stay text."""
    return escape(text, quote=False)


def score_by_size(pooled: pd.DataFrame, metric: str, chance: float, classifier: str) -> go.Figure:
    scores = pooled[pooled["missing_rate"] == 0]
    sizes = np.unique(scores["k"][scores["selector"] != ALL_COLUMNS]).tolist()
    # The baseline has one size; drawn across all of them it is a level to compare with.
    baseline = scores[scores["selector"] == ALL_COLUMNS]
    scores = pd.concat([scores.drop(baseline.index), *(baseline.assign(k=size) for size in sizes)])
    figure = _curves(scores, "k", new_figure("Number of columns", metric_title(metric)), chance, classifier)
    return figure.update_xaxes(type="log", tickvals=sizes)


def score_by_missing_rate(pooled: pd.DataFrame, metric: str, chance: float, classifier: str, k: int) -> go.Figure:
    scores = pooled[(pooled["k"] == k) | (pooled["selector"] == ALL_COLUMNS)]
    scores = scores[~scores["selector"].isin(set(REFERENCES) - {ALL_COLUMNS})]  # those meet no simulated gaps
    as_is = scores["missing_rate"] == 0
    mechanisms = scores["mechanism"][~as_is].unique()
    if len(mechanisms):
        scores = pd.concat([*(scores[as_is].assign(mechanism=name) for name in mechanisms), scores[~as_is]])
    figure = new_figure("Cells removed, on top of the table's own gaps", f"{metric_title(metric)} with {k} columns")
    figure = _curves(scores, "missing_rate", figure, chance, classifier)
    return figure.update_xaxes(tickformat=".0%", tickvals=np.unique(scores["missing_rate"]).tolist())


def _curves(scores: pd.DataFrame, x: str, figure: go.Figure, chance: float, shown: str) -> go.Figure:
    """A line per selector, with a menu that switches between the models."""
    selectors = scores["selector"].unique()
    colours = dict(zip(selectors, cycle(COLOURS), strict=False)) | {ALL_COLUMNS: GREY}
    dashes = dict(zip(scores["mechanism"].unique(), cycle(("solid", "dash", "dashdot")), strict=False))
    views = dict(list(scores.groupby("classifier", sort=False)))
    if len(views) > 1:
        views[AVERAGE] = scores
    traces, owners = [], []
    for view, rows in views.items():
        for (selector, mechanism), line in rows.groupby(["selector", "mechanism"], sort=False):
            means, baseline = line.groupby(x)["score"].mean(), selector == ALL_COLUMNS
            name = ("all columns" if baseline else label(selector)) + (f", {mechanism}" if len(dashes) > 1 else "")
            style = {"color": colours[selector], "dash": "dash" if baseline and len(dashes) == 1 else dashes[mechanism]}
            points = {"x": means.index.tolist(), "y": means.round(4).tolist()}
            mode = "lines" if baseline and len(means) > 1 else "lines+markers"
            traces.append({**points, "name": name, "mode": mode, "line": style, "visible": view == shown})
            owners.append(view)
    ends = scores[x].agg(["min", "max"]).tolist()
    traces.append(
        {"x": ends, "y": [chance] * 2, "name": "chance", "mode": "lines", "line": {"color": GREY, "dash": "dot"}}
    )
    buttons = [
        {"label": view, "method": "restyle", "args": [{"visible": [owner == view for owner in owners] + [True]}]}
        for view in views
    ]
    menu = {
        "buttons": buttons,
        "active": list(views).index(shown),
        "x": 0,
        "xanchor": "left",
        "y": 1.02,
        "yanchor": "bottom",
    }
    figure.add_traces(traces).update_layout(updatemenus=[menu], hovermode="x unified")
    # R-squared has no floor, and one wild model would flatten every other curve.
    return figure.update_yaxes(tickformat=".0%", hoverformat=".1%", autorangeoptions={"clipmin": -0.25})


def gap_map(table: StudyTable, ranking: pd.DataFrame) -> go.Figure:
    """The share of gaps in bands of rows, sorted by target, for the chosen columns and the emptiest others."""
    others = ranking[~ranking["selected"] & (ranking["missing_share"] > 0)].nlargest(MAP_COLUMNS, "missing_share")
    shown = pd.concat([ranking[ranking["selected"]], others]).head(MAP_COLUMNS)
    cells = table.cells(columns=pd.Index(table.names).get_indexer(shown["column"]))
    gaps = cells.isna().to_numpy() if isinstance(cells, pd.DataFrame) else np.isnan(dense(cells))
    order = np.argsort(table.y, kind="stable")
    bands = np.array_split(order, min(MAP_BANDS, table.n_rows))
    names = [
        f"<b>{label(name)}</b>" if chosen else label(name) for name, chosen in shown[["column", "selected"]].values
    ]
    figure = new_figure("Rows" if table.task == "unsupervised" else "Rows, sorted by target", "")
    figure.add_heatmap(
        z=np.round([gaps[band].mean(axis=0) for band in bands], 3).T.tolist(),
        x=np.cumsum([0, *map(len, bands)]).tolist(),
        y=names,
        zmin=0,
        zmax=1,
        colorscale=[[0, "#f3f4f6"], [1, COLOURS[5]]],
        colorbar={"title": {"text": "Missing"}, "tickformat": ".0%", "thickness": 12},
        hovertemplate="%{y}: %{z:.0%} missing<extra></extra>",
        ygap=1,
    )
    if 0 < len(table.classes) <= 20:
        counts = np.bincount(table.y)
        middles, labels = (counts.cumsum() - counts / 2).tolist(), [label(name) for name in table.classes]
        figure.update_xaxes(tickvals=middles, ticktext=labels)
    figure.update_yaxes(type="category", autorange="reversed", dtick=1, showgrid=False).update_xaxes(showgrid=False)
    return figure.update_layout(height=130 + 17 * len(names), margin={"t": 10})


def pruning_path(loss_path: np.ndarray) -> go.Figure:
    figure = new_figure("Columns left", "Training loss").update_layout(height=300, margin={"t": 10})
    columns, losses = np.asarray(loss_path).T.tolist()
    return figure.add_scatter(x=columns, y=losses, line={"color": COLOURS[0]}).update_xaxes(type="log")
