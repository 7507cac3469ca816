"""Plotly figures of the winner's held-out predictions."""

import numpy as np
import plotly.graph_objects as go

from nanselect.reporting.figures import COLOURS, GREY, label, new_figure
from nanselect.reporting.performance import Reliability, RiskGroups, TradeOff

SHARE_AXIS = {"tickformat": ".0%", "range": [-0.03, 1.03]}
DIAGONAL = {"x": [0, 1], "y": [0, 1], "mode": "lines", "line": {"color": GREY, "dash": "dot"}, "hoverinfo": "skip"}
RISK_COLOURS = (COLOURS[0], COLOURS[1], COLOURS[5])
RISK_DASHES = ("solid", "dash", "dashdot")


def trade_off_curve(trade_off: TradeOff) -> go.Figure:
    figure = _small_figure("Other rows flagged by mistake", "Cases found").update_xaxes(SHARE_AXIS)
    figure.add_scatter(
        x=_rounded([point.others_flagged for point in trade_off.curve]),
        y=_rounded([point.found for point in trade_off.curve]),
        name="any cut-off",
        mode="lines",
        line={"color": COLOURS[0]},
    )
    own = trade_off.own
    marker = {"color": COLOURS[5], "size": 11}
    figure.add_scatter(x=[own.others_flagged], y=[own.found], name="the model's own", mode="markers", marker=marker)
    return figure.add_scatter(**DIAGONAL, name="chance")


def calibration_curve(reliability: Reliability) -> go.Figure:
    figure = _small_figure("Stated probability", "Share that were cases").update_xaxes(SHARE_AXIS)
    points = {"x": _rounded(reliability.stated), "y": _rounded(reliability.observed)}
    figure.add_scatter(**points, name="the model", mode="lines+markers", line={"color": COLOURS[0]})
    return figure.add_scatter(**DIAGONAL, name="perfect")


def survival_curves(risk: RiskGroups, target: str) -> go.Figure:
    figure = _small_figure(label(target), "Still without the event")
    for group, colour, dash in zip(risk.groups, RISK_COLOURS, RISK_DASHES, strict=False):
        line = {"color": colour, "dash": dash, "shape": "hv"}
        figure.add_scatter(x=risk.times, y=_rounded(group.event_free), name=group.name, mode="lines", line=line)
    return figure.update_layout(hovermode="x unified")


def _small_figure(x_title: str, y_title: str) -> go.Figure:
    return new_figure(x_title, y_title).update_layout(height=300, margin={"t": 10}, yaxis=SHARE_AXIS)


def _rounded(shares: list[float]) -> list[float]:
    return np.round(shares, 4).tolist()
