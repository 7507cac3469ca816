"""Out-of-fold predictions for the whole grid of selectors, sizes, models and scenarios."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from nanselect.errors import InputError
from nanselect.evaluation.design import MAX_SCORED_ROWS, FoldStatistics
from nanselect.evaluation.experiment import Experiment, Failure, Runner
from nanselect.evaluation.fitting import Scoring, predict_subset, predict_without_columns, sampled_training_rows
from nanselect.evaluation.metrics import Metric
from nanselect.evaluation.rankings import Rankings
from nanselect.evaluation.references import REFERENCES
from nanselect.evaluation.requests import Plan, Request
from nanselect.evaluation.study_table import StudyTable
from nanselect.evaluation.weighting import Weighting
from nanselect.missingness.masks import AS_IS
from nanselect.models.registry import DEFAULT_MODELS, SVM_ROWS, Model, find_model

MAX_CONFIGURATIONS, MAX_PREDICTIONS = 100_000, 500_000_000
DIMENSIONS = ["selector", "classifier", "missing_rate", "k", "mechanism"]


@dataclass(frozen=True)
class Grid:
    """What to score, besides the selectors and the scenarios."""

    sizes: list[int]
    models: Sequence[Any]  # anything that `find_model` takes
    metric: Metric
    references: Sequence[str] = ()
    training_scores: bool = False
    gaps_at_every_size: bool = True  # otherwise, simulated gaps are scored at the winning size alone

    def models_for(self, task: str) -> tuple[Model, ...]:
        """The models that can serve the task. Only our default ones are left out without an error."""
        models = tuple(dict.fromkeys(map(find_model, self.models)))
        if task == "unsupervised":
            return models
        suited = tuple(model for model in models if task in model.tasks)
        unsuited = [model.name for model in models if model not in suited]
        if refused := [name for name in unsuited if name not in DEFAULT_MODELS or not suited]:
            raise InputError(f"{' and '.join(sorted(refused))} cannot serve {task}. Choose other classifiers.")
        return suited

    def check(self, table: StudyTable, n_selectors: int, n_scenarios: int) -> None:
        n_models = len(self.models_for(table.task))
        values_per_row = max(self.metric.n_classes, 1) if self.metric.scorer.reads == "probabilities" else 1
        n_configurations = (n_selectors + len(self.references)) * len(self.sizes) * n_models * n_scenarios
        most = min(MAX_CONFIGURATIONS, MAX_PREDICTIONS // values_per_row // min(table.n_rows, 5 * MAX_SCORED_ROWS))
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
    weights: np.ndarray | None = None  # the user's, for the scored rows; every score below is weighted by them

    @property
    def chance(self) -> float:
        return self.metric.chance(self.truth, self.weights)

    def score(self, predicted: np.ndarray, weighting: Weighting) -> np.ndarray:
        """One score for each weighting, of a row of `values` or of `no_columns`."""
        return self.metric.score(self.truth, predicted, replace(weighting, row_weights=self.weights))

    def without_luck(self, scores: np.ndarray, weighting: Weighting) -> np.ndarray:
        return self.metric.without_luck(scores, self.truth, replace(weighting, row_weights=self.weights))

    def scores(self, weighting: Weighting, places: np.ndarray | None = None) -> np.ndarray:
        """Shape (weightings, configurations)."""
        values = self.values if places is None else self.values[places]
        return np.column_stack([self.score(predicted, weighting) for predicted in values])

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


# For each configuration, a pair for each fold that gave a result: the held-out predictions, and their details.
Results = dict[tuple, list[tuple[np.ndarray, dict[str, float]]]]


def predict_study(
    experiment: Experiment,
    statistics: FoldStatistics,
    rankings: Sequence[Rankings],
    grid: Grid,
    run: Runner,
    winning_size: Callable[[Predictions], int] | None = None,
) -> Predictions:
    """Unless the grid has gaps at every size, `winning_size` picks one from the scores on the table as it is."""
    table = experiment.table
    plan = Plan(experiment, grid.sizes, grid.models_for(table.task), notes=_model_notes(experiment, grid))
    for ranking in rankings:
        plan.add_selector(ranking)
    plan.add_all_columns(run)
    plan.add_baseline()
    plan.add_references(grid.references if table.task != "unsupervised" else ())

    def score(requests: list[Request], label: str) -> Results:
        return _collect(plan, requests, _fit_once_each(experiment, requests, statistics, grid, run, label), grid.metric)

    with_gaps = [request for request in plan.requests if request.scenario != AS_IS]
    if grid.gaps_at_every_size or winning_size is None or not with_gaps:
        return _assemble(plan, score(plan.requests, "Scoring subsets"), grid.metric)
    results = score([request for request in plan.requests if request.scenario == AS_IS], "Scoring subsets")
    size = winning_size(_assemble(plan, results, grid.metric))
    wanted = [request for request in with_gaps if request.k == size or request.selector in REFERENCES]
    return _assemble(plan, results | score(wanted, "Scoring with simulated gaps"), grid.metric)


def _collect(plan: Plan, requests: list[Request], outcomes: list, metric: Metric) -> Results:
    """The fits' predictions by configuration. Their failures go to the plan."""
    results: Results = defaultdict(list)
    for request, outcome in zip(requests, outcomes, strict=True):
        for name, predicted in ({"Scoring": outcome} if isinstance(outcome, Failure) else outcome).items():
            if isinstance(predicted, Failure):
                plan.failures.append(f"{name} failed: {predicted.message}")
                continue
            held_out, trained = np.split(predicted, [len(plan.experiment.folds[request.fold].test)])
            key = (request.selector, name, request.scenario.rate, request.k, request.scenario.mechanism)
            results[key].append((held_out, _details(plan.experiment, request, trained, metric)))
    return results


def _assemble(plan: Plan, results: Results, metric: Metric) -> Predictions:
    experiment = plan.experiment
    table = experiment.table
    folds = experiment.folds
    whole = {key: by_fold for key, by_fold in results.items() if len(by_fold) == len(folds)}
    failures, warnings, notes = (list(dict.fromkeys(lines)) for lines in (plan.failures, plan.warnings, plan.notes))
    if not any(selector not in REFERENCES and not rate for selector, _, rate, *_ in whole):
        raise InputError("No selector gave a result. " + " ".join([*failures, *warnings, *notes[::-1]][:2]))

    rows = np.concatenate([fold.test for fold in folds])
    values = [np.concatenate([held_out for held_out, _ in by_fold]) for by_fold in whole.values()]
    no_columns = np.concatenate(
        [predict_without_columns(experiment, number, metric, len(fold.test)) for number, fold in enumerate(folds)]
    )
    return Predictions(
        grid=pd.DataFrame(list(whole), columns=DIMENSIONS),
        values=np.array(values, dtype=np.float32 if table.classes else np.float64),
        details=pd.DataFrame(details for by_fold in whole.values() for _, details in by_fold),
        rows=rows,
        folds=np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds]),
        truth=table.y[rows] if table.task != "unsupervised" else no_columns,
        metric=metric,
        failures=failures,
        warnings=warnings,
        notes=notes,
        no_columns=no_columns,
        weights=None if table.weights is None else experiment.weights(rows),
    )


def _fit_once_each(
    experiment: Experiment, requests: list[Request], statistics: FoldStatistics, grid: Grid, run: Runner, label: str
) -> list:
    """A result for each request. Selectors often agree on a subset, and the order of its columns does not matter."""
    jobs, keys = {}, []
    for _, _, scenario, fold, columns, models, projection in requests:
        columns = experiment.with_adjusting(columns)
        keys.append((scenario, fold, columns.tobytes(), models, projection))
        scoring = Scoring(models, grid.metric, projection, grid.training_scores)
        jobs[keys[-1]] = (scenario, fold, columns, statistics[scenario, fold].select(columns), scoring)
    slowest_first = sorted(jobs, key=lambda key: -len(key[2]))
    results = run(predict_subset, experiment, [jobs[key] for key in slowest_first], label)
    by_key = dict(zip(slowest_first, results, strict=True))
    return [by_key[key] for key in keys]


def _details(experiment: Experiment, request: Request, trained: np.ndarray, metric: Metric) -> dict[str, float]:
    details: dict[str, float] = {"columns_used": request.projection[1] if request.projection else len(request.columns)}
    if (ladder := experiment.table.ladder) is not None:
        details["budget"] = np.nan if request.selector in REFERENCES else ladder.budgets[request.k - 1]
        details["cost"] = ladder.prices.total(experiment.with_adjusting(request.columns))
    if len(trained):
        rows = sampled_training_rows(experiment, request.fold)
        weighting = Weighting.pooled(len(rows), experiment.weights(rows))
        details["training_score"] = float(metric.score(experiment.table.y[rows], trained, weighting)[0])
    return details


def _model_notes(experiment: Experiment, grid: Grid) -> list[str]:
    task = experiment.table.task
    models = grid.models_for(task)
    fold = max(experiment.folds, key=lambda fold: len(fold.train))
    left_out = [model.name for model in map(find_model, grid.models) if model not in models]
    notes = [f"{name} was left out: it cannot serve {task}." for name in left_out]
    if experiment.table.weights is not None:
        unweighted = [model.name for model in models if not model.takes_weights]
        notes += [f"{name} takes no weights, so it trained without them. Its score is weighted." for name in unweighted]
    if len(fold.model_train) < len(fold.train):
        notes.append(
            f"Selectors saw every training row, but a fold's models trained on {len(fold.model_train):,} rows "
            f"drawn at random, and were scored on {len(fold.test):,}."
        )
    if len(fold.model_train) > SVM_ROWS and any(model.name == "svm" for model in models):
        notes.append(f"The SVM trained on {SVM_ROWS:,} rows of each fold, since its time grows with their square.")
    return notes
