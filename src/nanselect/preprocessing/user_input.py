"""Whatever a user passes as `X` becomes a table of numbers and text."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_array

from nanselect.errors import InputError
from nanselect.preprocessing.columns import Matrix

Table: TypeAlias = pd.DataFrame | Matrix


def as_table(X: Any) -> Table:
    """A float matrix, or a frame in which every column is either numeric or text. `X` is left as it was."""
    if not isinstance(X, pd.DataFrame):
        if hasattr(X, "to_pandas"):  # Polars and Arrow tables
            return as_table(X.to_pandas())
        if type(X) is not np.ndarray or X.ndim != 2 or X.dtype.kind != "f" or not X.size:  # a fifth of a small fit
            X = check_array(X, accept_sparse="csc", dtype=None, ensure_all_finite=False)
        if sparse.issparse(X):
            matrix = sparse.csc_array(X, dtype=float_type([X.dtype]), copy=not X.has_canonical_format)
            matrix.sum_duplicates()
            return matrix
        if X.dtype.kind in "fiub":
            return X.astype(float_type([X.dtype]), copy=False)
        X = pd.DataFrame(X)
    if 0 in X.shape:
        raise InputError(f"The table has {X.shape[0]} rows and {X.shape[1]} columns: there is nothing to select.")
    dtypes = X.dtypes.tolist()
    if all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in dtypes):
        return as_table(X.sparse.to_coo())
    frame = X.copy(deep=False)
    for position, dtype in enumerate(dtypes):
        if dtype.kind not in "fiub":
            frame.isetitem(position, _numbers_or_text(frame.iloc[:, position]))
    return frame


def _numbers_or_text(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column
    if column.dtype.kind == "c":
        raise InputError(f"Complex data not supported, as in column {column.name!r}.")
    if column.dtype.kind in "mM":
        return (column - column.min()).dt.total_seconds()
    text = column.astype("str").str.strip().replace("", None)
    try:
        return text.astype(float)  # numbers held as objects, or as text with blanks
    except ValueError:
        return text


def float_type(dtypes: Any) -> type:
    """float32 where it loses nothing: a large offset would otherwise wipe out a column's variation."""
    narrow = all(isinstance(dtype, np.dtype) and np.can_cast(dtype, np.float32) for dtype in set(dtypes))
    return np.float32 if narrow else np.float64
