"""Out-of-fold predictions for the whole grid of selectors, sizes, models and scenarios."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from nanselect.errors import InputError
from nanselect.evaluation.design import MAX_SCORED_ROWS, FoldStatistics
from nanselect.evaluation.experiment import Experiment, Failure, Runner
from nanselect.evaluation.fitting import Fit, predict_subset, predict_without_columns, sampled_training_rows
from nanselect.evaluation.metrics import Metric, Weighting
from nanselect.evaluation.rankings import Rankings
from nanselect.evaluation.references import REFERENCES
from nanselect.evaluation.requests import Plan, Request
from nanselect.evaluation.study_table import StudyTable
from nanselect.models.registry import CLASSES_ONLY, display_name
from nanselect.models.standard import SVM_ROWS

MAX_CONFIGURATIONS, MAX_PREDICTIONS = 100_000, 500_000_000
DIMENSIONS = ["selector", "classifier", "missing_rate", "k", "mechanism"]


@dataclass(frozen=True)
class Grid:
    """What to score, besides the selectors and the scenarios."""

    sizes: list[int]
    models: Sequence[str]
    metric: Metric
    references: Sequence[str] = ()
    training_scores: bool = False

    def check(self, table: StudyTable, n_selectors: int, n_scenarios: int) -> None:
        if table.task == "regression" and (unfit := set(self.models) & set(CLASSES_ONLY)):
            raise InputError(f"{' and '.join(sorted(unfit))} cannot serve regression. Choose other classifiers.")
        n_configurations = (n_selectors + len(self.references)) * len(self.sizes) * len(self.models) * n_scenarios
        most = min(MAX_CONFIGURATIONS, MAX_PREDICTIONS // min(table.n_rows, 5 * MAX_SCORED_ROWS))
        if n_configurations > most:
            raise InputError(
                f"The grid has {n_configurations:,} configurations; the limit for this table is {most:,}. "
                "Give fewer selectors, sizes, classifiers or missing_rates."
            )


@dataclass(frozen=True)
class Predictions:
    """Row `i` of `values` holds the held-out predictions of the configuration in row `i` of `grid`."""

    grid: pd.DataFrame
    values: np.ndarray
    details: pd.DataFrame  # a row for each configuration and fold, in that order
    rows: np.ndarray  # the table's rows that were scored
    folds: np.ndarray
    truth: np.ndarray
    metric: Metric
    failures: list[str]
    warnings: list[str]
    notes: list[str]
    # Like a row of `values`, from a model with no column: each training fold's mean, or its class shares.
    no_columns: np.ndarray = field(default_factory=lambda: np.empty(0))

    def scores(self, weighting: Weighting, places: np.ndarray | None = None) -> np.ndarray:
        """Shape (weightings, configurations)."""
        values = self.values if places is None else self.values[places]
        return np.column_stack([self.metric.score(self.truth, predicted, weighting) for predicted in values])

    def by_fold(self) -> pd.DataFrame:
        n_folds = self.folds.max() + 1
        scores = self.scores(Weighting(self.folds, np.eye(n_folds)))
        table = self.grid.loc[self.grid.index.repeat(n_folds)].reset_index(drop=True)
        table = table.assign(fold=table.index % n_folds, metric=self.metric.name, score=scores.T.ravel())
        return (
            table[[*DIMENSIONS[:-1], "fold", "metric", "score", "mechanism"]].join(self.details).dropna(subset="score")
        )

    def pooled(self) -> pd.DataFrame:
        """Each configuration's score over all held-out rows together."""
        return self.grid.assign(score=self.scores(Weighting.pooled(len(self.rows)))[0])


def predict_study(
    experiment: Experiment, statistics: FoldStatistics, rankings: Sequence[Rankings], grid: Grid, run: Runner
) -> Predictions:
    table, folds = experiment.table, experiment.folds
    plan = Plan(experiment, grid.sizes, tuple(grid.models), notes=_row_limit_notes(experiment, grid.models))
    for ranking in rankings:
        plan.add_selector(ranking)
    plan.add_all_columns(run)
    plan.add_baseline()
    plan.add_references(grid.references if table.task != "unsupervised" else ())

    parts: dict[tuple, list[tuple[np.ndarray, dict[str, float]]]] = defaultdict(list)
    for request, result in zip(plan.requests, _fit_once_each(plan, statistics, grid, run), strict=True):
        for model, predicted in ({"Scoring": result} if isinstance(result, Failure) else result).items():
            name, scenario = display_name(model, table.task), request.scenario
            if isinstance(predicted, Failure):
                plan.failures.append(f"{name} failed: {predicted.message}")
                continue
            held_out, trained = np.split(predicted, [len(folds[request.fold].test)])
            key = (request.selector, name, scenario.rate, request.k, scenario.mechanism)
            parts[key].append((held_out, _details(experiment, request, trained, grid.metric)))
    whole = {key: by_fold for key, by_fold in parts.items() if len(by_fold) == len(folds)}
    failures, warnings, notes = (list(dict.fromkeys(lines)) for lines in (plan.failures, plan.warnings, plan.notes))
    if not any(selector not in REFERENCES and not rate for selector, _, rate, *_ in whole):
        raise InputError("No selector gave a result. " + " ".join([*failures, *warnings, *notes[::-1]][:2]))

    rows = np.concatenate([fold.test for fold in folds])
    values = [np.concatenate([held_out for held_out, _ in by_fold]) for by_fold in whole.values()]
    no_columns = np.concatenate(
        [
            predict_without_columns(experiment, number, grid.metric.name, len(fold.test))
            for number, fold in enumerate(folds)
        ]
    )
    return Predictions(
        grid=pd.DataFrame(list(whole), columns=DIMENSIONS),
        values=np.array(values, dtype=np.float32 if table.classes else np.float64),
        details=pd.DataFrame(details for by_fold in whole.values() for _, details in by_fold),
        rows=rows,
        folds=np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds]),
        truth=table.y[rows] if table.task != "unsupervised" else no_columns,
        metric=grid.metric,
        failures=failures,
        warnings=warnings,
        notes=notes,
        no_columns=no_columns,
    )


def _fit_once_each(plan: Plan, statistics: FoldStatistics, grid: Grid, run: Runner) -> list:
    """A result for each request. Selectors often agree on a subset, and the order of its columns does not matter."""
    jobs, keys = {}, []
    for _, _, scenario, fold, columns, models, projection in plan.requests:
        columns = np.union1d(columns, np.array(plan.experiment.table.adjusting, dtype=int))
        keys.append((scenario, fold, columns.tobytes(), models, projection))
        fit = Fit(models, grid.metric.name, projection, grid.training_scores)
        jobs[keys[-1]] = (scenario, fold, columns, statistics[scenario, fold].select(columns), fit)
    slowest_first = sorted(jobs, key=lambda key: -len(key[2]))
    results = run(predict_subset, plan.experiment, [jobs[key] for key in slowest_first], "Scoring subsets")
    by_key = dict(zip(slowest_first, results, strict=True))
    return [by_key[key] for key in keys]


def _details(experiment: Experiment, request: Request, trained: np.ndarray, metric: Metric) -> dict[str, float]:
    details: dict[str, float] = {"columns_used": request.projection[1] if request.projection else len(request.columns)}
    if len(trained):
        truth = experiment.table.y[sampled_training_rows(experiment, request.fold)]
        details["training_score"] = float(metric.score(truth, trained, Weighting.pooled(len(truth)))[0])
    return details


def _row_limit_notes(experiment: Experiment, models: Sequence[str]) -> list[str]:
    fold = max(experiment.folds, key=lambda fold: len(fold.train))
    notes = []
    if len(fold.model_train) < len(fold.train):
        notes.append(
            f"Selectors saw every training row, but a fold's models trained on {len(fold.model_train):,} rows "
            f"drawn at random, and were scored on {len(fold.test):,}."
        )
    if len(fold.model_train) > SVM_ROWS and "svm" in models:
        notes.append(f"The SVM trained on {SVM_ROWS:,} rows of each fold, since its time grows with their square.")
    return notes
