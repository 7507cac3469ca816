"""What each column shows on its own: its gaps, its direction, what carries its signal, and what could replace it.

This describes the final choice and plays no part in making or scoring it.
"""

import numpy as np
import pandas as pd
from scipy.stats import chi2
from sklearn.metrics import normalized_mutual_info_score

from nanselect.evaluation.study_table import StudyTable
from nanselect.preprocessing.columns import ABSENT, Columns, Matrix, column_blocks, dense
from nanselect.preprocessing.encoding import Encoding
from nanselect.preprocessing.folds import thin_rows
from nanselect.preprocessing.scaling import Scaling

MAX_ROWS = 20_000
QUANTILE_BINS = 4
FALSE_ALARMS = 0.01  # across all of a table's columns
MINOR_SHARE = 0.25  # value or absence is not named when it explains less than this share of what the other does
NEAR_EQUIVALENT = 0.9
MAX_SUBSTITUTES = 3


def gap_shares(table: StudyTable) -> np.ndarray:
    if isinstance(table.features, pd.DataFrame):
        return table.features.isna().mean().to_numpy()
    return np.concatenate([np.isnan(block).mean(axis=0) for _, block in column_blocks(table.features)])


def describe_columns(table: StudyTable, chosen: np.ndarray, seed: int) -> pd.DataFrame:
    """A row per column, in the table's order. Substitutes are sought for the `chosen` columns only."""
    rows = thin_rows(table.strata, MAX_ROWS, seed)
    cells = table.cells(rows) if len(rows) < table.n_rows else table.features
    encoding = Encoding.fit(cells)
    columns = encoding.transform(cells)
    described = pd.DataFrame({"missing_share": gap_shares(table), "signal": "", "direction": "", "substitutes": ""})
    if table.task != "unsupervised":
        described["signal"], described["direction"] = _signals(table, table.y[rows], columns, encoding)
    described.loc[chosen, "substitutes"] = ["; ".join(table.names[near]) for near in _substitutes(columns, chosen)]
    return described


def _signals(table: StudyTable, y: np.ndarray, columns: Columns, encoding: Encoding) -> tuple[np.ndarray, list[str]]:
    if table.classes:
        places = [f"in {label}" for label in table.classes]
    else:
        y = np.searchsorted(np.quantile(y, np.arange(1, QUANTILE_BINS) / QUANTILE_BINS), y, side="left")
        y = np.unique(y, return_inverse=True)[1]
        places = ["with a low target", *["with a middle target"] * (y.max() - 1), "with a high target"]
    spread = columns.one_hot()
    values = spread.values
    if encoding.levels:
        values = np.where((spread.level >= 0) & (columns.values[:, spread.owner] == ABSENT), np.nan, values)
    value, absence, means, gap_means = _associations(values, np.eye(len(places), dtype=np.float32)[y])
    # A text column is described by its most telling level.
    order = np.lexsort((-value, spread.level == ABSENT, spread.owner))
    best = order[np.searchsorted(spread.owner[order], np.arange(columns.n_columns))]
    value, absence = value[best], absence[best]
    threshold = chi2.isf(FALSE_ALARMS / len(spread.owner), len(places) - 1)
    by_value = (value > threshold) & (value > MINOR_SHARE * absence)
    # A subject's rows tend to share their gaps, so they count as one piece of evidence.
    replicates = 1 if table.groups is None else max(1, len(y) / (table.groups.max() + 1))
    by_absence = (absence > threshold * replicates) & (absence > MINOR_SHARE * value)
    signals = np.select([by_value & by_absence, by_absence, by_value], ["both", "absence", "value"], "unclear alone")

    directions = []
    for column, (signal, place) in enumerate(zip(signals, best, strict=True)):
        highest, lowest = means[:, place].argmax(), means[:, place].argmin()
        if signal == "absence":
            directions.append(f"missing most often {places[gap_means[:, place].argmax()]}")
        elif highest == lowest:
            directions.append("")
        elif spread.level[place] >= 0:
            level = [*encoding.levels[column], "a rare level"][spread.level[place] - 1]
            directions.append(f"'{level}' is commonest {places[highest]}")
        elif not table.classes and {highest, lowest} & {0, len(places) - 1} == {0, len(places) - 1}:
            directions.append("rises with the target" if highest else "falls as the target rises")
        elif len(places) == 2:
            directions.append(f"higher {places[highest]}")
        else:
            directions.append(f"highest {places[highest]}, lowest {places[lowest]}")
    return signals, directions


def _associations(values: Matrix, classes: np.ndarray) -> list[np.ndarray]:
    """Between-class sums of squares of each column's standardised value and of its absence, then their class means."""
    parts = []
    for _, block in column_blocks(values):
        gaps = np.isnan(block)
        sums = [classes.T @ Scaling.standard(side).apply(side) for side in (block, gaps.astype(np.float32))]
        counts = [classes.T @ (~gaps).astype(np.float32), classes.sum(axis=0)[:, None]]
        means = [total / np.maximum(count, 1) for total, count in zip(sums, counts, strict=True)]
        parts.append([*((total * mean).sum(axis=0) for total, mean in zip(sums, means, strict=True)), *means])
    return [np.concatenate(pieces, axis=-1) for pieces in zip(*parts, strict=True)]


def _substitutes(columns: Columns, chosen: np.ndarray) -> list[np.ndarray]:
    """Numbers are compared by correlation on the rows where both are observed, text by shared information."""
    anchors = dense(columns.values[:, chosen])
    known, anchors = (~np.isnan(anchors)).astype(np.float32).T, Scaling.standard(anchors).apply(anchors).T
    likeness = np.zeros((len(chosen), columns.n_columns))
    for span, block in column_blocks(columns.values):
        observed, others = (~np.isnan(block)).astype(np.float32), Scaling.standard(block).apply(block)
        count = np.maximum(known @ observed, 1)
        anchor_sum, other_sum = anchors @ observed, known @ others
        spreads = (anchors**2 @ observed - anchor_sum**2 / count) * (known @ others**2 - other_sum**2 / count)
        covariance = anchors @ others - anchor_sum * other_sum / count
        # A substitute must also be there when the chosen column is.
        covers = count >= 0.5 * known.sum(axis=1, keepdims=True)
        likeness[:, span] = covers * np.abs(covariance) / np.sqrt(np.maximum(spreads, 1e-3))
    text = np.flatnonzero(columns.levels)
    for place, column in enumerate(chosen):
        if columns.levels[column]:
            codes = columns.values[:2000, [column, *text]].astype(int).T
            likeness[place, text] = [normalized_mutual_info_score(codes[0], other) for other in codes[1:]]
    likeness[np.arange(len(chosen)), chosen] = 0
    nearest = np.argsort(-likeness, axis=1, kind="stable")[:, :MAX_SUBSTITUTES]
    return [near[row[near] >= NEAR_EQUIVALENT] for row, near in zip(likeness, nearest, strict=True)]
