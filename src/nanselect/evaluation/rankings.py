"""One selector's ranking in each training fold, and on all rows."""

from dataclasses import dataclass, field
from inspect import signature
from time import process_time
from typing import Any

import numpy as np

from nanselect.errors import InputError
from nanselect.evaluation.experiment import Experiment, Failure, Runner
from nanselect.evaluation.study_table import StudyTable
from nanselect.missingness.masks import AS_IS, Scenario
from nanselect.selectors.registry import make_selector, selector_class
from nanselect.selectors.sizing import MAX_AUTO_K

SIZES = (1, 2, 3, 4, 5, 7, 10, 15, 20, 30)
EXPLANATIONS = ("absence_share_", "loss_path_", "architecture_")


@dataclass(frozen=True)
class Method:
    """A selector with everything that is passed to it, apart from the data and the seed."""

    name: str
    k: int | str
    options: dict[str, Any]


@dataclass(frozen=True)
class Ranked:
    order: np.ndarray  # column positions, best first
    n_chosen: int
    seconds: float
    scores: np.ndarray
    explanations: dict[str, Any]

    def best(self, size: int) -> np.ndarray:
        """The leading `size` columns, or fewer if the method stopped sooner."""
        return np.asarray(self.order[: min(size, self.n_chosen)])


@dataclass(frozen=True)
class Rankings:
    """`on_all_rows` is the final answer and is never scored."""

    label: str
    method: Method
    by_trial: dict[tuple[Scenario, int], Ranked | Failure] = field(default_factory=dict)
    on_all_rows: Ranked | Failure | None = None  # None for a method that cannot serve the task


def subset_sizes(table: StudyTable, k: int | None, sizes: list[int] | None) -> list[int]:
    """The numbers of columns to score: `sizes` or a ladder, with `k` among them when it is given."""
    n_kept = len(table.kept)
    if k is not None and k < n_kept:
        raise InputError(f"k={k} is fewer than the {n_kept} columns in keep.")
    # Every column reconstructs itself, so without a target the largest size always wins: stop it at half.
    default = MAX_AUTO_K if table.task != "unsupervised" else min(MAX_AUTO_K, -(-table.n_columns // 2))
    largest = k or default + n_kept
    wanted = [size for size in SIZES if size < largest] + [largest] if sizes is None else [*sizes, k or sizes[0]]
    return sorted({min(max(size, n_kept), table.n_columns) for size in wanted})


def rank_study(experiment: Experiment, label: str, method: Method, run: Runner) -> Rankings:
    tasks = make_selector(method.name, **method.options).tasks
    if experiment.table.task not in tasks and "unsupervised" not in tasks:
        return Rankings(label, method)
    jobs = [(method, AS_IS, None), *((method, *trial) for trial in experiment.trials)]
    on_all_rows, *by_trial = run(rank_fold, experiment, jobs, f"Ranking with {label}")
    return Rankings(label, method, dict(zip(experiment.trials, by_trial, strict=True)), on_all_rows)


def rank_fold(experiment: Experiment, method: Method, scenario: Scenario, fold: int | None) -> Ranked:
    return rank_rows(experiment, method, scenario, None if fold is None else experiment.folds[fold].train)


def rank_rows(experiment: Experiment, method: Method, scenario: Scenario, rows: np.ndarray | None) -> Ranked:
    """Fit the library's own selector on some rows, or on all of the table as it is."""
    table = experiment.table
    settings = {"k": method.k, "keep": table.kept or None, "random_state": experiment.seed}
    if table.task != "unsupervised":
        settings["task"] = table.task
    if "progress" in signature(selector_class(method.name)).parameters:
        settings["progress"] = False
    selector = make_selector(method.name, **settings | method.options)
    y, groups, time = (
        values if values is None or rows is None else values[rows]
        for values in (None if table.task == "unsupervised" else table.y, table.groups, table.time)
    )
    cells = table.features if rows is None else experiment.cells(scenario, rows)
    start = process_time()
    selector.fit(cells, y, groups=groups, time=time)
    seconds, order = process_time() - start, np.argsort(selector.ranking_)
    if rows is not None:
        return Ranked(order[: selector.k_], selector.k_, seconds, selector.scores_.astype(np.float32), {})
    explanations = {name: getattr(selector, name) for name in EXPLANATIONS if hasattr(selector, name)}
    return Ranked(order, selector.k_, seconds, selector.scores_, explanations)
