"""Out-of-fold predictions for the whole grid of selectors, sizes, models and scenarios."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from nanselect.errors import InputError
from nanselect.evaluation.experiment import Experiment, Failure, Runner
from nanselect.evaluation.fitting import predict_subset, reconstruction_targets
from nanselect.evaluation.metrics import Metric, Weighting
from nanselect.evaluation.models.registry import display_name
from nanselect.evaluation.models.standard import SVM_ROWS
from nanselect.evaluation.rankings import Method, Ranked, Rankings, rank_fold
from nanselect.preprocessing.design import MAX_MODEL_ROWS, FoldStatistics
from nanselect.preprocessing.masks import AS_IS, Scenario

ALL_COLUMNS = "all"
MAX_MODEL_CELLS = 150_000_000
MAX_BOOSTED_COLUMNS = 2000  # XGBoost's histograms take time and memory for every column, used or not
MAX_PREDICTIONS = 500_000_000
DIMENSIONS = ["selector", "classifier", "missing_rate", "k", "mechanism"]


class Request(NamedTuple):
    """Columns of one trial for some models to be tried on, and what their results count as."""

    selector: str
    k: int
    scenario: Scenario
    fold: int
    columns: np.ndarray
    models: tuple[str, ...]


@dataclass(frozen=True)
class Predictions:
    """Row `i` of `values` holds the held-out predictions of the configuration in row `i` of `grid`."""

    grid: pd.DataFrame
    values: np.ndarray
    rows: np.ndarray  # the table's rows that were scored
    folds: np.ndarray
    truth: np.ndarray
    metric: Metric
    failures: list[str]
    notes: list[str]

    def scores(self, weighting: Weighting, places: np.ndarray | None = None) -> np.ndarray:
        """Shape (weightings, configurations)."""
        values = self.values if places is None else self.values[places]
        return np.column_stack([self.metric.score(self.truth, predicted, weighting) for predicted in values])

    def by_fold(self) -> pd.DataFrame:
        n_folds = self.folds.max() + 1
        scores = self.scores(Weighting(self.folds, np.eye(n_folds)))
        table = self.grid.loc[self.grid.index.repeat(n_folds)].assign(
            fold=np.tile(np.arange(n_folds), len(self.grid)), metric=self.metric.name, score=scores.T.ravel()
        )
        return table[[*DIMENSIONS[:-1], "fold", "metric", "score", "mechanism"]].dropna().reset_index(drop=True)

    def pooled(self) -> pd.DataFrame:
        """Each configuration's score over all held-out rows together."""
        return self.grid.assign(score=self.scores(Weighting.pooled(len(self.rows)))[0])


def predict_study(
    experiment: Experiment,
    statistics: FoldStatistics,
    rankings: Sequence[Rankings],
    sizes: list[int],
    models: list[str],
    metric: Metric,
    run: Runner,
) -> Predictions:
    table, folds = experiment.table, experiment.folds
    rows = np.concatenate([fold.test for fold in folds])
    if (count := len(rankings) * len(sizes) * len(models) * len(experiment.masks) * len(rows)) > MAX_PREDICTIONS:
        raise InputError(f"The grid needs {count:,} predictions; the limit is {MAX_PREDICTIONS:,}. Compare less.")
    requests, failures, notes = _selector_requests(experiment, rankings, sizes, tuple(models))
    requests += _baseline_requests(experiment, tuple(models), run, notes)
    notes += _row_limit_notes(experiment, models)

    # Selectors often agree on a subset, and the order of its columns does not matter: fit it once.
    balanced = metric.name != "accuracy"
    jobs, keys = {}, []
    for _, _, scenario, fold, columns, names in requests:
        columns = np.sort(columns)
        keys.append((scenario, fold, columns.tobytes(), names))
        jobs[keys[-1]] = (scenario, fold, columns, statistics[scenario, fold].select(columns), list(names), balanced)
    slowest_first = sorted(jobs, key=lambda key: -len(key[2]))
    results = run(predict_subset, experiment, [jobs[key] for key in slowest_first], "Scoring subsets")
    by_key = dict(zip(slowest_first, results, strict=True))

    parts: dict[tuple, list[np.ndarray]] = defaultdict(list)
    for request, key in zip(requests, keys, strict=True):
        result = by_key[key]
        for model, predicted in ({"Scoring": result} if isinstance(result, Failure) else result).items():
            name = display_name(model, table.task)
            if isinstance(predicted, Failure):
                failures.append(f"{name} failed: {predicted.message}")
            else:
                scenario = request.scenario
                parts[request.selector, name, scenario.rate, request.k, scenario.mechanism].append(predicted)
    whole = {key: np.concatenate(by_fold) for key, by_fold in parts.items() if len(by_fold) == len(folds)}
    failures = list(dict.fromkeys(failures))
    if not any(selector != ALL_COLUMNS and not rate for selector, _, rate, *_ in whole):
        raise InputError("No selector gave a result. " + " ".join([*failures, *notes][:2]))
    return Predictions(
        grid=pd.DataFrame(list(whole), columns=DIMENSIONS),
        values=np.array(list(whole.values()), dtype=np.float32 if table.classes else np.float64),
        rows=rows,
        folds=np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds]),
        truth=table.y[rows] if table.task != "unsupervised" else _row_spreads(experiment),
        metric=metric,
        failures=failures,
        notes=list(dict.fromkeys(notes)),
    )


def _selector_requests(
    experiment: Experiment, rankings: Sequence[Rankings], sizes: list[int], models: tuple[str, ...]
) -> tuple[list[Request], list[str], list[str]]:
    requests, failures, notes = [], [], []
    for ranking in rankings:
        if ranking.on_all_rows is None:
            notes.append(f"{ranking.label} was left out: it cannot serve {experiment.table.task}.")
            continue
        for scenario in experiment.masks:
            by_fold = [ranking.by_trial[scenario, fold] for fold in range(len(experiment.folds))]
            needed = [*by_fold, ranking.on_all_rows] if scenario == AS_IS else by_fold
            if failure := next((result for result in needed if isinstance(result, Failure)), None):
                failures.append(f"{ranking.label} failed: {failure.message}")
                continue
            requests += [
                Request(ranking.label, size, scenario, fold, ranked.best(size), models)
                for size in sizes
                for fold, ranked in enumerate(by_fold)
                if isinstance(ranked, Ranked)
            ]
    return requests, failures, notes


def _baseline_requests(experiment: Experiment, models: tuple[str, ...], run: Runner, notes: list[str]) -> list[Request]:
    """All columns for each model. Where those are too many, the best by a quick filter on the training rows."""
    table = experiment.table
    widest = MAX_MODEL_CELLS // max(len(fold.model_train) + len(fold.test) for fold in experiment.folds)
    by_width = defaultdict(list)
    for model in models:
        by_width[min(table.n_columns, widest, MAX_BOOSTED_COLUMNS if model == "xgboost" else widest)].append(model)
    requests = []
    for width, names in by_width.items():
        chosen = [np.arange(width)] * len(experiment.trials)
        if width < table.n_columns:
            screen = Method("variance" if table.task == "unsupervised" else "anova", width, {})
            screened = run(rank_fold, experiment, [(screen, *trial) for trial in experiment.trials], "Screening")
            chosen = [None if isinstance(ranked, Failure) else ranked.order for ranked in screened]
            notes.append(
                f"In the all-columns baseline, {', '.join(display_name(name, table.task) for name in names)} got the "
                f"{width:,} best columns by {screen.name} on each training fold."
            )
        requests += [
            Request(ALL_COLUMNS, table.n_columns, *trial, columns, tuple(names))
            for trial, columns in zip(experiment.trials, chosen, strict=True)
            if columns is not None
        ]
    return requests


def _row_limit_notes(experiment: Experiment, models: list[str]) -> list[str]:
    most = max(len(fold.train) for fold in experiment.folds)
    notes = []
    if most > MAX_MODEL_ROWS:
        notes.append(
            f"Selectors saw every training row, but each fold's models trained on, and were scored on, "
            f"at most {MAX_MODEL_ROWS:,} rows drawn at random."
        )
    if most > SVM_ROWS and "svm" in models:
        notes.append(f"The SVM trained on {SVM_ROWS:,} rows of each fold, since its time grows with their square.")
    return notes


def _row_spreads(experiment: Experiment) -> np.ndarray:
    """Each held-out row's squared distance from the training mean: the error of ignoring every column."""
    folds = range(len(experiment.folds))
    return np.concatenate([np.nansum(reconstruction_targets(experiment, fold)[1] ** 2, axis=1) for fold in folds])
