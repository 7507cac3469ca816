"""A study's folds, and the statistics learned from each fold's training rows."""

from dataclasses import dataclass

import numpy as np

from nanselect.errors import InputError
from nanselect.evaluation.study_table import StudyTable
from nanselect.missingness.masks import Masks, Scenario, hide_packed
from nanselect.preprocessing.encoding import Encoding
from nanselect.preprocessing.folds import make_folds, thin_rows
from nanselect.preprocessing.scaling import Scaling

MIN_ROWS = 10
MAX_SCORED_ROWS = 20_000  # in one fold
SMALL_TABLE_ROWS = 1500  # up to here an extra fold is cheap, and the extra training rows matter


@dataclass(frozen=True)
class StudyFold:
    train: np.ndarray  # what a selector sees
    model_train: np.ndarray  # what a model sees: all of `train`, unless the table is large
    test: np.ndarray


@dataclass(frozen=True)
class Statistics:
    """What turns one fold's cells into a model's inputs."""

    encoding: Encoding
    scaling: Scaling
    gap: float  # NaN lets forests take gaps as they are; the paper's protocol gives every model 0

    def select(self, columns: np.ndarray) -> "Statistics":
        levels = self.encoding.levels
        chosen = {place: levels[column] for place, column in enumerate(columns.tolist()) if column in levels}
        return Statistics(Encoding(chosen), self.scaling.select(columns), self.gap)


FoldStatistics = dict[tuple[Scenario, int], Statistics]


def split_study(table: StudyTable, n_folds: int | None, model_rows: int, seed: int) -> list[StudyFold]:
    """Stratified folds that follow the table's groups and time order. `n_folds=None` suits them to its size."""
    if table.n_rows < MIN_ROWS:
        raise InputError(f"The table has {table.n_rows} usable rows; at least {MIN_ROWS} are needed to hold some out.")
    if table.held_out is None:
        n_folds = n_folds or (5 if table.n_rows <= SMALL_TABLE_ROWS else 3)
        pairs = make_folds(table.n_rows, n_folds, seed, classes=table.strata, groups=table.groups, time=table.time)
    else:
        subjects = np.arange(table.n_rows) if table.groups is None else table.groups
        pairs = [(np.flatnonzero(~np.isin(subjects, subjects[table.held_out])), np.flatnonzero(table.held_out))]
        if not all(map(len, pairs[0])):
            raise InputError("holdout leaves no row to score, or none to train on once its groups are kept apart.")
    if table.task != "unsupervised":
        pairs = [(train, test) for train, test in pairs if np.ptp(table.y[train]) > 0]
    if not pairs:
        raise InputError("Every training fold has a single target value. Check the groups and time columns.")
    return [
        StudyFold(
            train,
            train[thin_rows(table.strata[train], model_rows, seed)],
            test[thin_rows(np.zeros(len(test), dtype=int), MAX_SCORED_ROWS, seed)],
        )
        for train, test in pairs
    ]


def fit_statistics(table: StudyTable, masks: Masks, folds: list[StudyFold], scaling: str) -> FoldStatistics:
    """Text levels and scaling ("standard" or "unit") for each scenario and fold, from its training rows alone."""
    fit_scaling, gap = (Scaling.unit, 0.0) if scaling == "unit" else (Scaling.robust, np.nan)
    fitted = {}
    for scenario, mask in masks.items():
        for number, fold in enumerate(folds):
            cells = hide_packed(table.cells(fold.model_train), mask, fold.model_train)
            encoding = Encoding.fit(cells)
            values = encoding.transform(cells).values
            fitted[scenario, number] = Statistics(encoding, fit_scaling(values), gap)
    return fitted
