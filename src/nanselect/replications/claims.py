"""The claims of Bagherpour and Ebrahimi (2025), each as a set of paired differences."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from nanselect.replications.comparison import Comparison, Difference, Relation, judge
from nanselect.replications.sections import Outcome, compared
from nanselect.replications.sensitivity import shape_differences

BASELINES = ("chi2", "anova", "mutual_info")
AUTOENCODER, SIGMOID, TANH, OURS = "nnfs_paper_autoencoder", "nnfs_paper_sigmoid", "nnfs_paper", "nnfs"
MICE, MUSK2 = ("mice", "mice_by_mouse"), ("musk2", "musk2_by_molecule")


@dataclass(frozen=True)
class Claim:
    source: str
    tables: tuple[str, ...] | None  # None for every table
    methods: tuple[str, ...]  # both published forms where the paper does not say which it means
    relation: Relation
    others: tuple[str, ...] = BASELINES
    at_every_rate: bool = False  # otherwise on the table as it is
    classifier: str | None = None  # None for the mean of them all


CLAIMS = (
    Claim("Figure 1", MICE, (AUTOENCODER,), "beats"),
    Claim("Figure 2", MUSK2, (AUTOENCODER,), "beats"),
    Claim("Figure 3", ("spambase",), (AUTOENCODER,), "trails"),
    Claim("Figure 4", ("spambase",), (SIGMOID,), "beats by far", (AUTOENCODER,)),
    Claim("Figure 5", ("spambase",), (TANH,), "beats", (SIGMOID,)),
    Claim("Figure 6", ("mnist",), (TANH, AUTOENCODER), "is level with"),
    Claim("Figure 7", ("mnist", "spambase"), (TANH, AUTOENCODER), "is level with", BASELINES, True, "random_forest"),
    Claim("Figure 7", MICE + MUSK2, (TANH, AUTOENCODER), "keeps up with", BASELINES, True, "random_forest"),
    Claim("Text", None, (TANH, AUTOENCODER), "beats", at_every_rate=True),
)
OUR_CLAIM = Claim("", None, (OURS,), "beats", at_every_rate=True)


def verdicts(outcomes: dict[str, Outcome], claims: tuple[Claim, ...] = CLAIMS) -> pd.DataFrame:
    rows = [
        _row(claim.source, name, f"{method} {claim.relation} {_named(claim.others)}", claim.relation, differences)
        for claim in claims
        for name, comparison in compared(outcomes).items()
        if claim.tables is None or name in claim.tables
        for method in claim.methods
        if (differences := list(_differences(claim, method, comparison)))
    ]
    if claims == CLAIMS:
        rows += [
            _row("Figure 8", name, "each shape is level with their mean", "is level with", shape_differences(shapes))
            for name, outcome in outcomes.items()
            if (shapes := outcome.sensitivity) is not None
        ]
    return pd.DataFrame(rows, columns=["Source", "Table", "Claim", "Verdict", "Least favourable", "Difference, points"])


def _differences(claim: Claim, method: str, comparison: Comparison) -> Iterator[Difference]:
    models: dict[str, Any] = {"classifier": claim.classifier} if claim.classifier else {}
    for rate in comparison.predictions.grid["missing_rate"].unique() if claim.at_every_rate else [0]:
        for other in claim.others:
            label = f"{other} at {rate:.0%}" if claim.at_every_rate else other
            if difference := comparison.difference(method, other, label, missing_rate=rate, **models):
                yield difference


def _named(others: tuple[str, ...]) -> str:
    return "the baselines" if others == BASELINES else others[0]


def _row(source: str, table: str, claim: str, relation: Relation, differences: list[Difference]) -> tuple[str, ...]:
    verdict, deciding = judge(relation, differences)
    return source, table, claim, verdict, deciding.label, str(deciding)
