"""What kind of problem a target column poses."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nanselect.errors import InputError, unknown
from nanselect.stats.matrices import Matrix
from nanselect.targets.base import LabelledTarget
from nanselect.targets.kinds import Classes, Quantity
from nanselect.targets.survival import encode_survival, split_fields
from nanselect.targets.whole_numbers import judge_numbers

TASKS = ("auto", "classification", "regression", "survival")


def encode_target(
    y: ArrayLike, task: str = "auto", columns: pd.DataFrame | Matrix | None = None, groups: np.ndarray | None = None
) -> LabelledTarget:
    """Turn any labels into numbers. `task` is one of `TASKS`.

    Whole numbers may name classes or measure a quantity. The table's other `columns`, of which a sample is read,
    settle which. `groups` are the codes of the rows' subjects.
    """
    if task not in TASKS:
        raise unknown("task", task, TASKS)
    if isinstance(y, np.ndarray) and y.dtype.names:
        if task not in ("auto", "survival"):
            raise InputError(f"A target with the fields {list(y.dtype.names)} is a time to an event, not for {task}.")
        return encode_survival(*split_fields(y))
    if task == "survival":
        raise InputError("For survival, the target must be a structured array of two fields: the event and the time.")

    column = target_column(y)
    labelled = column.notna().to_numpy()
    labels = _labels(column[labelled])
    is_named = labels.dtype.kind not in "fiu" or isinstance(column.dtype, pd.CategoricalDtype)
    are_classes, remark = task != "regression", ""
    if task == "auto" and column.dtype.kind == "m":
        are_classes = False
    elif task == "auto" and not is_named:
        are_classes, remark = judge_numbers(labels, np.flatnonzero(labelled), columns, groups)
    return LabelledTarget(_classes(labels) if are_classes else _quantity(labels), labelled, remark)


def target_column(y: Any) -> pd.Series:
    """Any one-dimensional container as a series, in which a masked entry is a gap."""
    if isinstance(y, pd.Series):
        return y.sparse.to_dense() if isinstance(y.dtype, pd.SparseDtype) else y
    if isinstance(y, pd.api.extensions.ExtensionArray):
        return target_column(pd.Series(y))
    # As objects, or NumPy would turn a NaN among text into "nan".
    array = np.array(y, dtype=object) if isinstance(y, list | tuple) else np.asanyarray(y)
    if array.ndim == 2 and array.shape[1] == 1:
        from sklearn.utils.validation import column_or_1d

        column_or_1d(np.empty(array.shape), warn=True)  # scikit-learn's estimators all warn of a column vector
        array = array.reshape(-1)
    if array.ndim != 1:
        raise InputError(f"The target must be one column, but its shape is {array.shape}.")
    return pd.Series(array).infer_objects()


def _labels(column: pd.Series) -> np.ndarray:
    """A column without gaps as an array. A duration becomes a number of days."""
    column = column.infer_objects()
    if column.dtype.kind == "M":
        raise InputError("The target holds dates. Give classes or a quantity, such as a number of days.")
    labels = (column / pd.Timedelta(days=1) if column.dtype.kind == "m" else column).to_numpy()
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        raise InputError("The target contains infinity.")
    if not len(labels) or (labels == labels[0]).all():
        found = f"only one class or value, {str(labels[0])!r}" if len(labels) else "no values"
        raise InputError(f"The target has {found}: there is nothing to predict.")
    return labels


def _classes(labels: np.ndarray) -> Classes:
    codes, classes = pd.factorize(labels, sort=True)
    return Classes(codes, tuple(str(label).removesuffix(".0") for label in classes))


def _quantity(labels: np.ndarray) -> Quantity:
    numbers = np.asarray(pd.to_numeric(labels, errors="coerce"), dtype=float)
    if np.isnan(numbers).any():
        raise InputError(f"Regression needs a numeric target, but it holds {str(labels[np.isnan(numbers)][0])!r}.")
    return Quantity(numbers)
