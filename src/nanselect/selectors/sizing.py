"""The rule for k: the fewest columns that score within noise of the best."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from nanselect.preprocessing.columns import Columns, column_blocks, dense
from nanselect.preprocessing.folds import Fold, make_folds
from nanselect.preprocessing.scaling import Scaling
from nanselect.selectors.problem import Problem, Ranking
from nanselect.stats.extremes import without_extremes

MAX_AUTO_K = 50
SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40)
INNER_FOLDS = 3
MAX_PROBE_ROWS = 4000
MAX_RECONSTRUCTED = 100
MIN_DISTINCT_SHARE = 0.2
SORTED_COLUMNS = 4


def fewest_within_noise(scores: np.ndarray, noise: np.ndarray | float) -> np.ndarray:
    """The first place along the last axis, which runs from few columns to many, within `noise` of the best."""
    return np.argmax(scores >= scores.max(axis=-1, keepdims=True) - noise, axis=-1)


def choose_size(problem: Problem, rank: Callable[[Problem], Ranking]) -> int:
    """Rank again inside inner folds, and judge each size on the rows that the ranking did not see."""
    sizes = [size for size in SIZES if len(problem.kept) <= size < problem.k] + [problem.k]
    rng = np.random.default_rng(problem.seed)
    problem, folds = _folds_of_distinct_rows(problem)
    weights = np.ones(len(problem.y)) if problem.weights is None else problem.weights
    outputs = _outputs(problem, weights, rng)
    losses, scored = [], []
    for train, test in folds:
        if problem.task != "unsupervised" and np.ptp(problem.y[train]) == 0:
            continue
        order = rank(problem.rows(train)).full_order(problem.kept)
        train, test = (rng.permutation(rows)[:MAX_PROBE_ROWS] for rows in (train, test))
        subsets = (problem.columns.select(order[:size]) for size in sizes)
        losses.append([_probe_loss(subset, outputs, weights, train, test, problem.seed) for subset in subsets])
        scored.append(test)
    if not scored:
        return problem.k
    loss, rows = np.hstack(losses), np.concatenate(scored)
    share = weights[rows] / weights[rows].sum()
    mean = loss @ share
    # The standard error of each size's gap to the best, row by row, with a subject's rows as one piece of evidence.
    units = rows if problem.groups is None else problem.groups[rows]
    gaps = loss - loss[mean.argmin()]
    noise = np.array([np.linalg.norm(np.bincount(units, share * (gap - gap @ share))) for gap in gaps])
    return sizes[fewest_within_noise(-mean, noise)]


def _folds_of_distinct_rows(problem: Problem) -> tuple[Problem, list[Fold]]:
    """Copies of a row count as one row with their total weight, so that none is scored by its twin."""
    n_rows, values = len(problem.y), problem.columns.values
    if problem.groups is not None or problem.time is not None:
        return problem, problem.folds(INNER_FOLDS)
    hashes = np.zeros(n_rows, dtype=np.uint64)
    for span, block in column_blocks(values):
        odd = 2 * pd.util.hash_array(np.arange(span.start, span.stop)) + 1
        hashes += (pd.util.hash_array(block.ravel()).reshape(block.shape) * odd).sum(axis=1)
    twins = pd.factorize(hashes)[0]
    if twins.max() < n_rows * MIN_DISTINCT_SHARE:
        return problem, problem.folds(INNER_FOLDS)  # a table of a few categories: equal rows are separate cases
    _, first, copy_of = np.unique(hashes ^ pd.util.hash_array(problem.y), return_index=True, return_inverse=True)
    weights = np.zeros(n_rows)
    weights[first] = np.bincount(copy_of, problem.weights)
    # Sorted by their values, so that the folds depend neither on the order of the rows nor on a column's units.
    rows = first[np.lexsort((first, *dense(values[:, :SORTED_COLUMNS])[first].T))]
    classes = problem.y[rows] if problem.task == "classification" else None
    folds = make_folds(len(rows), INNER_FOLDS, problem.seed, classes=classes, groups=pd.factorize(twins[rows])[0])
    weighted = replace(problem, weights=None if (weights == 1).all() else weights)
    return weighted, [(rows[train], rows[test]) for train, test in folds]


def _outputs(problem: Problem, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What the chosen columns should predict, as numbers under squared error."""
    if problem.task == "classification":
        return np.eye(problem.n_classes, dtype=np.float32)[problem.y]
    if problem.task == "regression":
        y = without_extremes(problem.y)
        return ((y - y.mean()) / y.std())[:, None]
    values = problem.columns.select(rng.permutation(problem.columns.n_columns)[:MAX_RECONSTRUCTED]).one_hot().values
    return Scaling.standard(values, weights).apply(values)


def _probe_loss(
    subset: Columns, outputs: np.ndarray, weights: np.ndarray, train: np.ndarray, test: np.ndarray, seed: int
) -> np.ndarray:
    """Each held-out row's squared error under extra trees, which see curves and interactions and need no tuning.

    Classes are not balanced. Trees ignore class weights more as columns are added, which would look like a rising loss.
    """
    from sklearn.ensemble import ExtraTreesRegressor

    known, new = (subset.rows(rows).one_hot().values for rows in (train, test))
    scaling = Scaling.standard(known)
    forest = ExtraTreesRegressor(30, min_samples_leaf=3, random_state=seed)
    forest.fit(scaling.apply(known, gap=np.nan), outputs[train].squeeze(), weights[train] / weights[train].mean())
    predicted = forest.predict(scaling.apply(new, gap=np.nan)).reshape(len(test), -1)
    return ((predicted - outputs[test]) ** 2).sum(axis=1)
