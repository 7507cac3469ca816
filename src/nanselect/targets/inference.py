"""What kind of problem a target column poses."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nanselect.errors import InputError, unknown
from nanselect.targets.base import LabelledTarget
from nanselect.targets.kinds import Classes, Quantity
from nanselect.targets.survival import encode_survival, split_fields

FEW_CLASSES, SURELY_CLASSES = 20, 10  # up to this many whole numbers are usually classes; and always


def encode_target(y: ArrayLike, task: str = "auto") -> LabelledTarget:
    """Turn any labels into numbers. `task` is "auto", "classification", "regression" or "survival"."""
    if task not in (tasks := ("auto", "classification", "regression", "survival")):
        raise unknown("task", task, tasks)
    if isinstance(y, np.ndarray) and y.dtype.names:
        if task not in ("auto", "survival"):
            raise InputError(f"A target with the fields {list(y.dtype.names)} is a time to an event, not for {task}.")
        return encode_survival(*split_fields(y))
    if task == "survival":
        raise InputError("For survival, the target must be a structured array of two fields: the event and the time.")
    # As objects, or NumPy would turn a NaN among text into "nan".
    column = np.array(y, dtype=object) if isinstance(y, list | tuple) else np.asarray(y)
    if column.ndim != 1:
        from sklearn.utils.validation import column_or_1d

        column = column_or_1d(column, warn=True)
    labelled = ~pd.isna(column)
    labels = column[labelled]
    if labels.dtype == object:
        labels = pd.Series(labels).infer_objects().to_numpy()
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        raise InputError("The target contains infinity.")
    if not len(labels) or (labels == labels[0]).all():
        found = f"only one class or value, {str(labels[0])!r}" if len(labels) else "no values"
        raise InputError(f"The target has {found}: there is nothing to predict.")
    named = labels.dtype.kind not in "fiu" or isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
    if task == "classification" or (task == "auto" and (named or _are_classes(labels))):
        codes, classes = pd.factorize(labels, sort=True)
        names = tuple(str(label).removesuffix(".0") for label in classes)
        return LabelledTarget(Classes(codes, names), labelled)
    numbers = np.asarray(pd.to_numeric(labels, errors="coerce") if named else labels, dtype=float)
    if np.isnan(numbers).any():
        raise InputError(f"Regression needs a numeric target, but it holds {str(labels[np.isnan(numbers)][0])!r}.")
    return LabelledTarget(Quantity(numbers), labelled)


def _are_classes(labels: np.ndarray) -> bool:
    """Whether numbers name classes rather than measure a quantity."""
    distinct, counts = np.unique(labels.astype(float), return_counts=True)
    if len(distinct) <= 2:
        return True
    if len(distinct) > max(len(labels) / 2, 4) or (distinct != np.round(distinct)).any():
        return False
    if len(distinct) <= FEW_CLASSES:
        return len(distinct) <= SURELY_CLASSES or not _form_a_hill(counts)
    # Many classes (letters, faces) are numbered from 0 or 1 and about equally common; counts and ages are not.
    numbered = distinct[0] in (0, 1) and distinct[-1] - distinct[0] + 1 == len(distinct)
    return bool(numbered and np.median(counts) >= counts.max() / 2)


def _form_a_hill(counts: np.ndarray) -> bool:
    """Whether the values' frequencies fall away from one peak to a thin tail, as those of a count or a score do.

    Frequencies that never rise are those of classes numbered from the commonest.
    """
    # Roots of counts have a variance of about a quarter, whatever their size.
    heights, peak = 2 * np.sqrt(counts), counts.argmax()
    outward = heights[peak::-1], heights[peak:]
    bumps = sum(((side - np.minimum.accumulate(side)) ** 2).sum() for side in outward)
    is_steep = counts.min() < counts.max() / 5 and heights.var() > 3
    return bool(is_steep and bumps < len(counts) and (np.diff(counts) > 0).any())
