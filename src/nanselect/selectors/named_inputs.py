"""Serving a user's pipeline that picks its columns by name, in a scikit-learn `ColumnTransformer`."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from nanselect.errors import InputError
from nanselect.selectors.estimators import fill_gaps, names_in, steps_of
from nanselect.selectors.problem import Problem
from nanselect.stats.matrices import dense

RARE_LEVEL = "(rare)"


def named_frame(problem: Problem) -> pd.DataFrame:
    """The problem's columns under the user's names, with text as text."""
    if problem.names is None:
        raise InputError("The estimator picks columns by name, so X must be a data frame.")
    values = dense(problem.columns.values)
    frame = pd.DataFrame(values, columns=[problem.names[place] for place in problem.origin])
    for column in np.flatnonzero(problem.columns.levels):
        levels = np.array([np.nan, *problem.level_names[problem.origin[column]], RARE_LEVEL], dtype=object)
        frame.isetitem(column, levels[values[:, column].astype(int)])
    return frame


def fill_numeric_gaps(train: pd.DataFrame, weights: np.ndarray | None, *others: pd.DataFrame) -> list[pd.DataFrame]:
    """`train` and `others`, with the gaps in their numbers at the means of `train`."""
    numeric = train.select_dtypes("number").columns
    frames = [frame.copy() for frame in (train, *others)]
    first, *rest = (frame[numeric].to_numpy() for frame in frames)
    for frame, filled in zip(frames, fill_gaps(first, weights, *rest), strict=True):
        frame[numeric] = filled
    return frames


def narrowed_to(estimator: Any, names: pd.Index) -> Any:
    """An unfitted copy whose lists of columns hold only those among `names`."""
    estimator = clone(estimator)
    first = steps_of(estimator)[0]

    def narrowed(picked: Any) -> Any:
        present = [name for name in names_in(picked) if name in names]
        is_as_given = not names_in(picked) or (isinstance(picked, str) and present)
        return picked if is_as_given else present

    first.transformers = [(label, step, narrowed(picked)) for label, step, picked in first.transformers]
    return estimator


def owners_of_outputs(fitted: Any, names: pd.Index) -> np.ndarray:
    """For each input of a fitted pipeline's last step, the position in `names` of the column that it came from."""
    owners = []
    labels = [label for label, _, _ in steps_of(fitted)[0].transformers_]
    for output in fitted[:-1].get_feature_names_out():
        bare = next((output.removeprefix(f"{label}__") for label in labels if output.startswith(f"{label}__")), output)
        matches = [len(name) * (bare.startswith(name) or bare.endswith(f"_{name}")) for name in names]
        owners.append(np.argmax(matches))
    return np.array(owners, dtype=int)
