"""Gaps removed on purpose, to see how a method holds up."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nanselect.errors import InputError, unknown

MECHANISMS = ("mcar",)


def simulate_missing(X: Any, rate: float, mechanism: str = "mcar", random_state: int | None = None) -> Any:
    """A copy of `X` with a share `rate` of its cells removed, on top of the gaps it has."""
    if not 0 <= rate < 1:
        raise InputError(f"rate must be from 0 up to, but not including, 1, not {rate!r}.")
    if mechanism not in MECHANISMS:
        raise unknown("mechanism", mechanism, MECHANISMS)
    X = X.toarray() if sparse.issparse(X) else X
    hidden = np.random.default_rng(random_state).random(np.shape(X), dtype=np.float32) < rate
    return X.mask(hidden) if isinstance(X, pd.DataFrame) else np.where(hidden, np.nan, X)
