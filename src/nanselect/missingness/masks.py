"""Masks of simulated gaps, stored as one bit a cell."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse


class Scenario(NamedTuple):
    """How many cells are removed on top of the table's own gaps, and how."""

    mechanism: str
    rate: float

    @property
    def description(self) -> str:
        return f"with {self.rate:.0%} of cells removed ({self.mechanism})" if self.rate else "on the table as it is"


AS_IS = Scenario("none", 0.0)
Masks = dict[Scenario, np.ndarray | None]  # bits packed along each row; None for `AS_IS`


def hide(cells: Any, hidden: np.ndarray) -> Any:
    """A copy with gaps where `hidden` is true. A sparse matrix becomes dense, since its zeros can be hidden too."""
    if isinstance(cells, pd.DataFrame):
        return cells.mask(hidden)
    values = cells.toarray() if sparse.issparse(cells) else np.asarray(cells)
    return np.where(hidden, np.nan, values.astype(object) if values.dtype.kind in "SU" else values)


def hide_packed(cells: Any, mask: np.ndarray | None, rows: np.ndarray, columns: np.ndarray | None = None) -> Any:
    """Apply a whole table's mask to `cells`, which are its `rows` and `columns`."""
    if mask is None:
        return cells
    hidden = np.unpackbits(mask[rows], axis=1).view(bool)
    return hide(cells, hidden[:, : cells.shape[1]] if columns is None else hidden[:, columns])
