"""The counterparts of the paper's figures, the verdicts on its claims, and the reference curves."""

from collections.abc import Iterator

import pandas as pd

from nanselect.evaluation.references import ALL_COLUMNS, OPTIONAL_REFERENCES
from nanselect.replications.claims import (
    AUTOENCODER,
    BASELINES,
    MICE,
    MUSK2,
    OUR_CLAIM,
    OURS,
    SIGMOID,
    TANH,
    verdicts,
)
from nanselect.replications.comparison import MARGIN, Comparison
from nanselect.replications.sections import Outcome, Section, all_scores, compared, panels
from nanselect.replications.sensitivity import sensitivity_section

TITLE = "The NNFS paper's study"
PROTOCOL = (
    "The study of Bagherpour and Ebrahimi (2025), under its own protocol: values in (0, 1], gaps at 0 and plain "
    "accuracy. Each claim is a set of paired differences in accuracy, averaged over the subset sizes and the five "
    "classifiers (for Figure 7, the random forest alone), with 95% intervals from a bootstrap over the held-out rows, "
    "or over subjects where those are held out whole. A claim holds when every interval lies in the claimed range, and "
    "does not hold when one lies wholly outside it, even after widening for the number of differences. Otherwise it is "
    f"unclear. 'Is level with' means within {100 * MARGIN:.0f} points, 'keeps up with' no more than that behind, and "
    "'beats by far' more than that ahead. The intervals leave out the variation that other training rows would bring."
)
BY_SIZE = (
    ("Figure 1: Mice", MICE, (AUTOENCODER, TANH)),
    ("Figure 2: Musk 2", MUSK2, (AUTOENCODER, TANH)),
    ("Figure 3: Spambase, autoencoder", ("spambase",), (AUTOENCODER,)),
    ("Figure 4: Spambase, sigmoid output", ("spambase",), (SIGMOID,)),
    ("Figure 5: Spambase, tanh output", ("spambase",), (TANH,)),
    ("Figure 6: MNIST", ("mnist",), (AUTOENCODER, TANH)),
)


def sections(outcomes: dict[str, Outcome]) -> Iterator[Section]:
    yield Section("Verdicts", PROTOCOL, table=verdicts(outcomes))
    comparisons = compared(outcomes)
    if comparisons:
        ours = verdicts(outcomes, (OUR_CLAIM,)).drop(columns="Source")
        yield Section("The same test for nnfs", "Whether it leads every baseline at every missing rate.", table=ours)
        yield from _figures(all_scores(comparisons))
    for name, outcome in outcomes.items():
        if outcome.sensitivity is not None:
            yield sensitivity_section(outcome.sensitivity, f"Figure 8: depth and width on {name}")
    if comparisons:
        yield from _beyond(comparisons)


def _only(scores: pd.DataFrame, *selectors: str) -> pd.DataFrame:
    """These selectors' rows, in this order, so that each has the same colour from figure to figure."""
    return pd.concat(scores[scores["selector"] == selector] for selector in selectors)


def _figures(scores: pd.DataFrame) -> Iterator[Section]:
    as_is = scores[scores["missing_rate"] == 0]
    for title, tables, forms in BY_SIZE:
        if len(shown := _only(as_is[as_is["table"].isin(tables)], OURS, *BASELINES, *forms)):
            yield Section(title, figure=panels(shown, ["table", "classifier"], "k", "Accuracy", 5))
    methods = _only(scores, OURS, *BASELINES, AUTOENCODER, TANH)
    if len(forest := methods[methods["classifier"] == "random_forest"]):
        figure = panels(forest, ["table"], "missing_rate", "Accuracy", 3)
        yield Section("Figure 7: rising missing rates", "A random forest, averaged over the subset sizes.", figure)
    if len(methods):
        means = methods.pivot_table(index="table", columns="selector", values="score", sort=False)
        yield Section(
            "The average for each table",
            "Averaged over the subset sizes and the classifiers; in the table, over the missing rates too.",
            panels(methods, ["table"], "missing_rate", "Accuracy", 3),
            (100 * means).round(1).reset_index(),
        )


def _beyond(comparisons: dict[str, Comparison]) -> Iterator[Section]:
    scores = all_scores(comparisons)
    if len(references := _only(scores[scores["missing_rate"] == 0], OURS, *OPTIONAL_REFERENCES, ALL_COLUMNS)):
        yield Section(
            "Random columns, PCA and LDA",
            "At the same dimension, averaged over the classifiers. PCA and LDA still need every column to be measured, "
            "and LDA stops at one dimension fewer than there are classes.",
            panels(references, ["table"], "k", "Accuracy", 3),
        )
    folds = pd.concat(each.predictions.by_fold().assign(table=name) for name, each in comparisons.items())
    folds = folds[(folds["selector"] == OURS) & (folds["missing_rate"] == 0)]
    if len(folds) and "training_score" in folds:
        errors = pd.concat(
            folds.assign(rows=rows, score=1 - folds[column])
            for rows, column in (("training", "training_score"), ("validation", "score"))
        )
        yield Section(
            "Training beside validation error",
            "With the columns that nnfs chooses, averaged over the classifiers.",
            panels(errors, ["table"], "k", "Error", 3, line="rows"),
        )
