"""The winning selector's final ranking, with the evidence for each column: the content of `ranking.csv`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nanselect.evaluation.description import describe_columns
from nanselect.evaluation.experiment import Experiment, Runner
from nanselect.evaluation.headline import Headline
from nanselect.evaluation.rankings import Ranked, Rankings
from nanselect.evaluation.stability import measure_stability


@dataclass(frozen=True)
class Evidence:
    ranking: pd.DataFrame  # a row per column, best first
    shared_by_halves: float | None
    notes: list[str]
    loss_path: np.ndarray | None  # these two only where a network won
    architecture: tuple[int, ...] | None

    @property
    def chosen(self) -> pd.DataFrame:
        return self.ranking[self.ranking["selected"]]


def gather_evidence(experiment: Experiment, rankings: Sequence[Rankings], headline: Headline, run: Runner) -> Evidence:
    finals = {each.label: each.on_all_rows for each in rankings if isinstance(each.on_all_rows, Ranked)}
    winner = next(each for each in rankings if each.label == headline.selector)
    final = finals[winner.label]
    chosen, ranks = final.best(headline.k), np.argsort(final.order) + 1
    stability = measure_stability(experiment, winner, headline.k, run)
    ranking = pd.DataFrame(
        {
            "column": experiment.table.names,
            "rank": ranks,
            "selected": ranks <= len(chosen),
            "importance": final.scores,
            "chosen_in_folds": stability.in_folds,
            "chosen_in_halves": stability.in_halves,
            **describe_columns(experiment.table, chosen, experiment.seed),
            **{f"rank_{label}": np.argsort(ranked.order) + 1 for label, ranked in finals.items()},
        }
    )
    if "absence_share_" in final.explanations:
        ranking["absence_share"] = final.explanations["absence_share_"]
    network = (final.explanations.get(name) for name in ("loss_path_", "architecture_"))
    return Evidence(ranking.sort_values("rank", ignore_index=True), stability.shared, stability.notes, *network)
