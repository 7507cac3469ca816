"""How much the published network's depth and width matter to the columns it chooses."""

import pandas as pd

from nanselect.evaluation.references import ALL_COLUMNS
from nanselect.replications.comparison import Comparison, Difference
from nanselect.replications.sections import Section
from nanselect.reporting.figures import metric_title, new_figure


def shape_label(depth: int, width: int) -> str:
    return f"{depth} x {width}"


def shape_differences(comparison: Comparison) -> list[Difference]:
    """Each shape against the mean of them all."""
    shapes = [name for name in comparison.predictions.grid["selector"].unique() if name != ALL_COLUMNS]
    return [difference for shape in shapes if (difference := comparison.difference(shape, shapes, shape))]


def sensitivity_table(comparison: Comparison) -> pd.DataFrame:
    pooled = comparison.predictions.pooled().groupby("selector").agg({"k": "max", "score": "mean"})
    rows = [
        (*map(int, each.label.split(" x ")), *pooled.loc[each.label], each.value, *each.interval())
        for each in shape_differences(comparison)
    ]
    return pd.DataFrame(rows, columns=["depth", "width", "k", "score", "difference", "low", "high"]).astype({"k": int})


def sensitivity_section(comparison: Comparison, title: str) -> Section:
    table = sensitivity_table(comparison)
    grid = table.pivot(index="depth", columns="width", values="score")
    figure = new_figure("Units in each hidden layer", "Hidden layers").update_layout(height=320, margin={"t": 10})
    middle = table["score"].mean()
    reach = max(0.05, (table["score"] - middle).abs().max())  # so that a flat grid looks flat
    figure.add_heatmap(
        z=grid.round(4).to_numpy().tolist(),
        x=grid.columns.tolist(),
        y=grid.index.tolist(),
        zmin=middle - reach,
        zmax=middle + reach,
        colorscale="Blues",
        texttemplate="%{z:.1%}",
        showscale=False,
    )
    figure.update_xaxes(type="category", showgrid=False).update_yaxes(type="category", showgrid=False)
    metric = metric_title(comparison.predictions.metric.name)
    text = f"{metric} with the {table['k'].max()} columns that nnfs_paper chooses, averaged over the models."
    return Section(title, text, figure)
