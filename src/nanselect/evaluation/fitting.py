"""Train the models on some columns of one fold, and predict its held-out rows."""

import warnings
from typing import NamedTuple

import numpy as np

from nanselect.evaluation.design import Statistics
from nanselect.evaluation.experiment import Experiment, Failure
from nanselect.evaluation.metrics import centred_ranks
from nanselect.evaluation.references import project
from nanselect.missingness.masks import AS_IS, Scenario
from nanselect.models.registry import RECONSTRUCTION, model_function
from nanselect.models.split import Split
from nanselect.preprocessing.columns import Columns
from nanselect.preprocessing.encoding import Encoding, observed_range
from nanselect.preprocessing.folds import class_weights
from nanselect.preprocessing.scaling import Scaling
from nanselect.stats.extremes import plausible_range

MAX_RECONSTRUCTED = 500
TRAINING_SAMPLE = 500
SUSPECTS_AT_ONCE = 256
ALWAYS_PLAUSIBLE = 10  # deviations from the training mean


class Fit(NamedTuple):
    models: tuple[str, ...]
    metric: str  # the models train for it
    projection: tuple[str, int] | None = None
    on_training_rows: bool = False  # whether predictions for a sample of the training rows follow the held-out ones


def predict_subset(
    experiment: Experiment,
    scenario: Scenario,
    fold: int,
    columns: np.ndarray,
    statistics: Statistics,
    fit: Fit,
) -> dict[str, np.ndarray | Failure]:
    """Each model's prediction for the held-out rows: a quantity, a class code, or with two classes a margin.

    `statistics` describes `columns` only. Without a target, the prediction is each row's reconstruction error.
    """
    table, rows = experiment.table, experiment.folds[fold]
    predicted_rows = rows.test
    if fit.on_training_rows and table.task != "unsupervised":
        predicted_rows = np.r_[rows.test, sampled_training_rows(experiment, fold)]
    if not len(columns):
        return dict.fromkeys(fit.models, predict_without_columns(experiment, fold, fit.metric, len(predicted_rows)))
    cells = experiment.cells(scenario, np.r_[rows.model_train, predicted_rows], columns)
    values = _model_inputs(statistics.encoding.transform(cells), statistics.scaling, statistics.gap)
    _pull_in_typos(values, len(rows.model_train))
    if table.task == "unsupervised":
        return {RECONSTRUCTION: _reconstruction_errors(experiment, fold, np.nan_to_num(values))}

    y = table.y[rows.model_train]
    if table.classes:
        seen, codes = np.unique(y, return_inverse=True)
        totals = np.bincount(table.y[rows.train])[seen] if fit.metric == "accuracy" else np.ones(len(seen))
        split = Split(values, codes, len(seen), class_weights(codes, totals), experiment.seed)
    else:
        y = centred_ranks(y) if fit.metric == "rank_correlation" else y
        split = Split(values, (y - y.mean()) / (y.std() or 1), 0, np.ones(len(y)), experiment.seed)

    if fit.projection is not None:
        split = project(split, *fit.projection)

    predictions: dict[str, np.ndarray | Failure] = {}
    for model in fit.models:
        try:
            with warnings.catch_warnings(action="ignore"):  # an unconverged fit still has an honest held-out score
                predicted = model_function(model)(split).astype(np.float64)
            if not np.isfinite(predicted).all():
                raise FloatingPointError("the predictions are not finite")
        except Exception as error:
            predictions[model] = Failure.of(error)
            continue
        if not table.classes:
            predicted = y.mean() + y.std() * predicted
        elif len(table.classes) > 2:
            predicted = seen[(predicted > 0 if len(seen) == 2 else predicted).astype(int)]
        predictions[model] = predicted
    return predictions


def predict_without_columns(experiment: Experiment, fold: int, metric: str, n_rows: int) -> np.ndarray:
    """What a model with no column predicts, in the form of `predict_subset`: the training mean or class shares."""
    table = experiment.table
    if table.task == "unsupervised":
        return np.nansum(reconstruction_targets(experiment, fold)[1] ** 2, axis=1)
    y = table.y[experiment.folds[fold].train]
    if not table.classes:
        return np.full(n_rows, 0.0 if metric == "rank_correlation" else y.mean())
    if metric != "accuracy":
        return np.zeros(n_rows)  # the classes weigh the same, so none is likelier
    counts = np.bincount(y, minlength=len(table.classes))
    return np.full(n_rows, np.log(counts[1] / counts[0]) if len(counts) == 2 else counts.argmax(), dtype=float)


def sampled_training_rows(experiment: Experiment, fold: int) -> np.ndarray:
    return np.random.default_rng(experiment.seed).permutation(experiment.folds[fold].model_train)[:TRAINING_SAMPLE]


def reconstruction_targets(experiment: Experiment, fold: int) -> tuple[np.ndarray, np.ndarray]:
    """Training and held-out rows of the columns to rebuild, standardised by the training rows; NaN for a gap."""
    table, rows = experiment.table, experiment.folds[fold]
    columns = np.sort(np.random.default_rng(experiment.seed).permutation(table.n_columns)[:MAX_RECONSTRUCTED])
    known, new = (experiment.cells(AS_IS, part, columns) for part in (rows.model_train, rows.test))
    encoding = Encoding.fit(known)
    known, new = (encoding.transform(part).one_hot().values for part in (known, new))
    scaling = Scaling.standard(known)
    # Clipped, or one rare value in a nearly constant column would outweigh the rest of the table.
    return np.clip(scaling.apply(known, gap=np.nan), -5, 5), np.clip(scaling.apply(new, gap=np.nan), -5, 5)


def _reconstruction_errors(experiment: Experiment, fold: int, inputs: np.ndarray) -> np.ndarray:
    from sklearn.linear_model import RidgeCV

    known, new = reconstruction_targets(experiment, fold)
    inputs = np.clip(inputs, -5, 5).astype(np.float64)
    model = RidgeCV(alphas=(1, 10, 100)).fit(inputs[: len(known)], np.nan_to_num(known))
    return np.nansum((model.predict(inputs[len(known) :]).reshape(new.shape) - new) ** 2, axis=1)


def _model_inputs(columns: Columns, scaling: Scaling, gap: float) -> np.ndarray:
    """Numbers scaled; text as indicators of 0 and 1, since scaling would blow up a rare level."""
    spread = columns.one_hot()
    numeric = spread.level < 0
    offset, scale = (
        np.where(numeric, scaling.offset[spread.owner], 0),
        np.where(numeric, scaling.spread[spread.owner], 1),
    )
    return Scaling(offset, scale).apply(spread.values, gap=gap)


def _pull_in_typos(values: np.ndarray, n_train: int) -> None:
    """Cut scaled values in place, or a linear model would turn one typo into an error that outweighs all others."""
    suspects = np.flatnonzero((np.abs(observed_range(values)) > ALWAYS_PLAUSIBLE).any(axis=0))
    for start in range(0, len(suspects), SUSPECTS_AT_ONCE):
        columns = suspects[start : start + SUSPECTS_AT_ONCE]
        block = values.T[columns]
        low, high = plausible_range(block[:, :n_train])
        values.T[columns] = block.clip(np.fmin(low, -ALWAYS_PLAUSIBLE), np.fmax(high, ALWAYS_PLAUSIBLE))
