"""What one pass over a table shows about each column, for the audit's checks to share."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nanselect.tables.blocks import column_kinds, number_blocks


@dataclass(frozen=True)
class Profile:
    """Arrays have one entry per column of `frame`."""

    frame: pd.DataFrame
    kinds: np.ndarray
    gaps: np.ndarray  # how many
    low: np.ndarray  # for text and dates, of the codes
    high: np.ndarray
    whole: np.ndarray  # dense, numeric and without fractions
    codes: dict[int, np.ndarray]  # of the text and date columns; -1 is a gap

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Profile":
        kinds = column_kinds(frame)
        gaps, whole = np.zeros(len(kinds), dtype=int), np.zeros(len(kinds), dtype=bool)
        low, high = np.full((2, len(kinds)), np.nan)
        for part, values in number_blocks(frame, np.flatnonzero(kinds == "number")):
            low[part], high[part] = np.fmin.reduce(values), np.fmax.reduce(values)
            gaps[part] = np.count_nonzero(np.isnan(values), axis=0)
            ends_whole = (low[part] == np.floor(low[part])) & (high[part] == np.floor(high[part]))
            if ends_whole.any():
                whole[part] = ends_whole & ~(values > np.floor(values)).any(axis=0)
        codes = {}
        for position in np.flatnonzero((kinds == "other") | (kinds == "date")).tolist():
            column, levels = pd.factorize(frame.iloc[:, position])
            codes[position] = column.astype(np.min_scalar_type(-len(levels) - 1))
            gaps[position] = np.count_nonzero(column < 0)
            if len(levels):
                low[position], high[position] = 0, len(levels) - 1
        if (kinds == "sparse").any():
            for position, (_, column) in enumerate(frame.items()):
                if kinds[position] == "sparse":
                    stored = column.array.sp_values
                    ends = stored if len(stored) == len(column) else np.append(stored, 0)
                    low[position], high[position] = np.fmin.reduce(ends), np.fmax.reduce(ends)
        return cls(frame, kinds, gaps, low, high, whole, codes)

    def name(self, position: int) -> str:
        return self.frame.columns[position]

    def levels(self, position: int) -> np.ndarray:
        """Any column as codes for its distinct values; -1 is a gap."""
        codes = self.codes[position] if position in self.codes else pd.factorize(self.frame.iloc[:, position])[0]
        return codes.astype(np.intp)

    def numbers(self, positions: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """A (rows, positions) array of dense numeric columns."""
        parts = [values[rows] for _, values in number_blocks(self.frame, positions)]
        return np.hstack(parts) if parts else np.empty((len(self.frame), 0))[rows]


def spread_out(items: np.ndarray, limit: int) -> np.ndarray:
    """At most `limit` of the items, evenly spaced."""
    return items if len(items) <= limit else items[np.linspace(0, len(items) - 1, limit).astype(int)]


def standardised(values: np.ndarray) -> np.ndarray:
    """Columns with mean 0 and variance 1, and gaps at the mean. A constant column becomes 0."""
    present = np.isfinite(values)
    values = np.where(present, values, 0)
    values /= np.maximum(np.abs(values).max(axis=0), 1e-300)  # squares of huge values would overflow
    centred = np.where(present, values - values.sum(axis=0) / np.maximum(present.sum(axis=0), 1), 0)
    spread = centred.std(axis=0)
    return centred / np.where(spread > 1e-14, spread, np.inf)
