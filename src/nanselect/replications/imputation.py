"""Whether skipping imputation is really better: NNFS on the gaps, against selection after each imputer."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from nanselect.evaluation.rankings import Ranked, Rankings
from nanselect.replications.claims import OURS
from nanselect.replications.comparison import Comparison, judge
from nanselect.replications.sections import Outcome, Section, compared

TITLE = "Is skipping imputation better?"


def sections(outcomes: dict[str, Outcome]) -> Iterator[Section]:
    comparisons = compared(outcomes)
    yield Section(
        "Each alternative against nnfs",
        "The alternative's score less that of nnfs, in points, averaged over the subset sizes, the classifiers and the "
        "missing rates at which it has a result, with a 95% interval from a bootstrap over rows or subjects. A star "
        "marks an interval that excludes 0. The imputer is fitted on each training fold and serves the selector only: "
        "the classifiers get the chosen columns with their gaps, so that only the choice differs. Time is that of "
        "imputing and selecting together, as a multiple of nnfs's.",
        table=pd.DataFrame(
            row for name, each in comparisons.items() for row in _alternatives(name, each, outcomes[name].rankings)
        ),
    )
    errors = [
        each.imputer_errors.assign(table=name) for name, each in outcomes.items() if each.imputer_errors is not None
    ]
    if errors:
        frame = pd.concat(errors)
        frame["scenario"] = frame["mechanism"] + frame["missing_rate"].map(" {:.0%}".format)
        table = frame.pivot_table(index=["table", "imputer"], columns="scenario", values="error", sort=False)
        yield Section(
            "Each imputer's error",
            "Root mean squared error on the hidden cells, in standard deviations of their columns.",
            table=table.round(2).reset_index(),
        )


def _alternatives(table: str, comparison: Comparison, rankings: dict[str, Rankings]) -> Iterator[dict[str, str]]:
    grid = comparison.predictions.grid
    gappy = grid[grid["missing_rate"] > 0]
    for label in rankings if OURS in rankings else ():
        if label == OURS:
            continue
        row = {"table": table, "selector": label}
        for mechanism, part in gappy.groupby("mechanism", sort=False):
            rates = part["missing_rate"][part["selector"] == label].unique()
            difference = comparison.difference(label, OURS, mechanism=mechanism, missing_rate=rates)
            if difference is None:
                row[mechanism] = "too few rows left" if "deletion" in label else "no result"
            else:
                row[mechanism] = f"{difference}{'' if judge('beats', [difference])[0] == 'unclear' else ' *'}"
        ratio = _seconds(rankings[label]) / _seconds(rankings[OURS])
        yield row | {"time": "" if np.isnan(ratio) else f"{ratio:.1f}x"}


def _seconds(rankings: Rankings) -> float:
    """The median, since a worker's first fit also loads its libraries."""
    times = [
        each.seconds for (scenario, _), each in rankings.by_trial.items() if scenario.rate and isinstance(each, Ranked)
    ]
    return float(np.median(times)) if times else np.nan
