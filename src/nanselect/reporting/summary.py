"""The study's answer as plain data: the content of `summary.json`."""

from typing import Any

import numpy as np

from nanselect.evaluation.evidence import Evidence
from nanselect.evaluation.headline import Headline
from nanselect.evaluation.metrics import Metric
from nanselect.evaluation.predictions import Predictions
from nanselect.evaluation.pricing import describe_costs
from nanselect.evaluation.study_table import StudyTable
from nanselect.reporting.sentence import opening_sentence
from nanselect.tables.audit.roles import Findings

FEW_UNITS = 10


def summarise(
    table: StudyTable,
    findings: Findings,
    repairs: list[str],
    predictions: Predictions,
    headline: Headline,
    evidence: Evidence,
) -> dict[str, Any]:
    selected = evidence.chosen["column"].tolist()
    warnings = [*predictions.failures, *findings.warnings, *predictions.warnings]
    if not headline.beats_chance:
        warnings.append("Nothing beats chance with confidence, so the selected columns may be no better than a guess.")
    if headline.n_independent < FEW_UNITS:
        warnings.append(f"The score rests on {headline.n_independent} independent cases: even its interval is rough.")
    splits = [name for name, codes in (("groups", table.groups), ("time", table.time)) if codes is not None]
    return {
        "headline": opening_sentence(table, findings, predictions.metric, headline, len(selected)),
        "selected": selected,
        "k": len(selected),
        "size": headline.k,  # above k where the selector stopped by itself
        **describe_costs(table, selected),
        "selector": headline.selector,
        "classifier": headline.classifier,
        "metric": predictions.metric.name,
        "score": headline.score,
        "interval": list(headline.interval),
        "uncorrected_score": headline.uncorrected,
        "configurations_compared": headline.n_compared,
        "chance": headline.chance,
        "beats_chance": headline.beats_chance,
        "all_features": headline.all_features,
        "target": findings.target,
        "task": table.task,
        "split": "holdout"
        if table.held_out is not None
        else " and ".join(splits) or ("stratified" if table.classes else "random"),
        "split_reason": findings.split_reason,
        "groups": findings.groups_from,
        "time": findings.time_from,
        "folds": int(predictions.folds.max()) + 1,
        "rows": len(predictions.rows),
        "rows_read": findings.rows_read,
        "rows_left_out": findings.rows_left_out,
        "columns": table.n_columns,
        "stability": {"shared_by_halves": evidence.shared_by_halves, "by_chance": len(selected) / table.n_columns},
        "per_class": _per_class(table, predictions.metric, predictions.truth, predictions.values[headline.place]),
        "determined_by": findings.determined_by,
        "excluded": findings.excluded,
        "repairs": repairs,
        "warnings": warnings,
        "notes": predictions.notes + evidence.notes,
        "failures": predictions.failures,
    }


def _per_class(table: StudyTable, metric: Metric, truth: np.ndarray, predicted: np.ndarray) -> list[dict[str, Any]]:
    if not table.classes:
        return []
    labels, results = metric.labels(predicted), []
    for code in np.unique(truth):
        given, called = labels[truth == code], truth[labels == code]
        mistakes = given[given != code]
        results.append(
            {
                "class": table.classes[code],
                "rows": len(given),
                "recall": float(np.mean(given == code)),
                "precision": float(np.mean(called == code)) if len(called) else None,
                "mistaken_for": table.classes[np.bincount(mistakes).argmax()] if len(mistakes) else None,
            }
        )
    return results
