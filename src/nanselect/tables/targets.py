"""What kind of problem a target column poses."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nanselect.errors import InputError, unknown

Task = Literal["classification", "regression", "unsupervised"]
FEW_CLASSES = 20


@dataclass(frozen=True)
class Target:
    """A target as numbers. `values` covers only the rows marked in `labelled`."""

    task: Task
    values: np.ndarray  # codes into `classes`, or floats for regression
    classes: np.ndarray  # empty for regression
    labelled: np.ndarray


def infer_task(labels: pd.Series) -> Task:
    """Tell classes from quantities, given labels without gaps."""
    if not pd.api.types.is_numeric_dtype(labels) or pd.api.types.is_bool_dtype(labels):
        return "classification"
    distinct, counts = np.unique(labels.to_numpy(float), return_counts=True)
    if len(distinct) <= 2:
        return "classification"
    if (distinct != np.round(distinct)).any() or len(distinct) > max(len(labels) / 2, 4):
        return "regression"
    # Many classes (letters, faces) are numbered from 0 or 1 and about equally common; counts and ages are not.
    numbered = distinct[0] in (0, 1) and distinct[-1] - distinct[0] + 1 == len(distinct)
    even = np.median(counts) >= counts.max() / 2
    return "classification" if len(distinct) <= FEW_CLASSES or (numbered and even) else "regression"


def encode_target(y: ArrayLike, task: str = "auto") -> Target:
    """Turn any labels into numbers. `task` is "auto", "classification" or "regression"."""
    if task not in (tasks := ("auto", "classification", "regression")):
        raise unknown("task", task, tasks)
    if isinstance(y, list | tuple):
        y = np.array(y, dtype=object)  # NumPy alone would turn a NaN among text into "nan"
    column = y if isinstance(y, pd.Series) else pd.Series(_one_column(np.asarray(y)))
    labelled = column.notna().to_numpy()
    labels = column[labelled].infer_objects()
    if pd.api.types.is_float_dtype(labels) and np.isinf(labels).any():
        raise InputError("The target contains infinity.")
    if labels.nunique() < 2:
        found = f"only one class or value, {str(labels.iloc[0])!r}" if len(labels) else "no values"
        raise InputError(f"The target has {found}: there is nothing to predict.")
    if (infer_task(labels) if task == "auto" else task) == "classification":
        codes, classes = pd.factorize(labels, sort=True)
        return Target("classification", codes, np.asarray(classes), labelled)
    numbers = pd.to_numeric(labels.astype(object), errors="coerce").to_numpy(float)
    if np.isnan(numbers).any():
        raise InputError(f"Regression needs a numeric target, but it holds {labels[np.isnan(numbers)].iloc[0]!r}.")
    return Target("regression", numbers, np.empty(0), labelled)


def _one_column(y: np.ndarray) -> np.ndarray:
    from sklearn.utils.validation import column_or_1d  # slow to import, and reading a table does not need it

    return y if y.ndim == 1 else column_or_1d(y, warn=True)
