"""Columns cut into bins of about equal weight, and counted against a label."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np
from scipy import sparse

from nanselect.stats.matrices import Matrix, observed_range, ratio

GAP = 0  # the code of a gap; bins count from 1
MAX_BINS = 255  # a code is a byte
BLOCK_CELLS = 1 << 16


@dataclass(frozen=True)
class Binned:
    """A small code for each cell, laid out a column at a time. A sparse table has codes for its stored cells only."""

    codes: np.ndarray  # flat
    starts: np.ndarray  # where each column begins in `codes`, and the end
    rows: np.ndarray | None  # each code's row, in a sparse table
    zero_code: np.ndarray  # the code of each column's implicit cells
    n_rows: int

    @classmethod
    def by_quantile(
        cls, values: Matrix, n_bins: int, weights: np.ndarray | None = None, levels: np.ndarray | None = None
    ) -> "Binned":
        """Equal values share a bin. Text, and a column of at most `n_bins` values, gets a bin for each value.

        A column is text if its entry in `levels` is not 0.
        """
        if n_bins > MAX_BINS:
            raise ValueError(f"A column can be cut into at most {MAX_BINS} bins, not {n_bins}.")
        levels = np.zeros(values.shape[1], dtype=int) if levels is None else levels
        binned = cls._blank(values)
        for span in binned.spans():
            codes = binned.codes[binned.starts[span.start] : binned.starts[span.stop]]
            if isinstance(values, np.ndarray):
                codes[:] = _cut_dense(values[:, span], levels[span], n_bins, weights)
            else:
                codes[:], binned.zero_code[span] = _cut_sparse(values[:, span], n_bins, weights)
        return binned

    @classmethod
    def by_width(cls, values: Matrix, n_bins: int, levels: np.ndarray) -> "Binned":
        """Bins that split each column's range evenly. Text gets a bin for each level."""
        low, high = (bound.astype(float) for bound in observed_range(values))
        per_unit = np.where(levels, 1, ratio(np.array(n_bins), high - low))
        low = np.where(levels, 0, low)
        top = np.where(levels, levels, n_bins)

        def cut(entries: np.ndarray, owner: np.ndarray) -> np.ndarray:
            return np.nan_to_num(np.clip((entries - low[owner]) * per_unit[owner] + 1, 1, top[owner]), nan=GAP)

        binned = cls._blank(values)
        for span in binned.spans():
            cells, owner, entries = binned.cells(span, values)
            binned.codes[cells] = cut(entries, owner + span.start)
        if binned.rows is not None:
            binned.zero_code[:] = cut(np.zeros(len(levels)), np.arange(len(levels)))
        return binned

    @classmethod
    def _blank(cls, values: Matrix) -> "Binned":
        n_rows, n_columns = values.shape
        if isinstance(values, np.ndarray):
            starts = np.arange(n_columns + 1) * n_rows
            rows = None
        else:
            starts = values.indptr.astype(np.int64)
            rows = values.indices
        return cls(np.empty(starts[-1], np.uint8), starts, rows, np.zeros(n_columns, np.uint8), n_rows)

    @property
    def n_columns(self) -> int:
        return len(self.zero_code)

    @cached_property
    def n_bins(self) -> int:
        """The highest code in any column."""
        return max(1, int(self.codes.max(initial=0)), int(self.zero_code.max()))

    def spans(self, extra_cells: int = 0, cells: int = BLOCK_CELLS) -> Iterator[slice]:
        """Runs of columns small enough to work on in the cache, when each also needs `extra_cells` of room."""
        block = (self.starts[:-1] + (1 + extra_cells) * np.arange(self.n_columns)) // cells
        edges = np.r_[0, np.flatnonzero(np.diff(block)) + 1, self.n_columns]
        return map(slice, edges[:-1], edges[1:])

    def column(self, index: int) -> np.ndarray:
        """One column's code in every row."""
        cells = slice(self.starts[index], self.starts[index + 1])
        codes = np.full(self.n_rows, self.zero_code[index], dtype=np.intp)
        codes[slice(None) if self.rows is None else self.rows[cells]] = self.codes[cells]
        return codes

    def cells(self, span: slice, values: Matrix) -> tuple[slice, np.ndarray, np.ndarray]:
        """Where a run of columns lies in `codes`, and each of those cells' place in the run and entry in `values`."""
        cells = slice(self.starts[span.start], self.starts[span.stop])
        owner = np.repeat(np.arange(span.stop - span.start), np.diff(self.starts[span.start : span.stop + 1]))
        return cells, owner, values[:, span].T.ravel() if isinstance(values, np.ndarray) else values.data[cells]

    def count(
        self, labels: np.ndarray, n_labels: int, weights: np.ndarray | None, width: int = 1
    ) -> Iterator[np.ndarray]:
        """The counting kernel: for one run of columns after another, weights by (label, code, column).

        The code axis starts with `GAP` and has at least `width` bins after it.
        """
        totals = np.bincount(labels, weights, n_labels)
        # Only the tables take much room, so the runs can be longer than those that are sorted.
        for span in self.spans(extra_cells=4 * n_labels * max(width, self.n_bins), cells=4 * BLOCK_CELLS):
            cells = slice(self.starts[span.start], self.starts[span.stop])
            n_columns = span.stop - span.start
            codes = self.codes[cells]
            zero_code = self.zero_code[span]
            columns = np.arange(n_columns)
            shape = n_labels, 1 + max(width, int(codes.max(initial=0)), int(zero_code.max())), n_columns
            if self.rows is None:
                yield _count_dense(codes.reshape(n_columns, -1), labels, weights, *shape[:2])
                continue
            rows = self.rows[cells]
            owner = np.repeat(columns, np.diff(self.starts[span.start : span.stop + 1]))
            place = np.ravel_multi_index((labels[rows], codes, owner), shape)
            table = np.bincount(place, None if weights is None else weights[rows], prod(shape)).reshape(shape)
            table = table.astype(totals.dtype)
            implicit = totals[:, None] - table.sum(axis=1)
            table[:, zero_code, columns] += implicit * (implicit > 1e-9 * totals[:, None])  # not rounding error
            yield table


def quantile_bins(values: np.ndarray, n_bins: int, weights: np.ndarray | None = None) -> np.ndarray:
    """One column's bin in each row, from 0 with none skipped, or -1 for a gap. Equal values share a bin."""
    codes = Binned.by_quantile(values.astype(float)[:, None], n_bins, weights).column(0)
    is_used = np.bincount(codes) > 0
    is_used[GAP] = False
    return np.cumsum(is_used)[codes] - 1


def _count_dense(
    codes: np.ndarray, labels: np.ndarray, weights: np.ndarray | None, n_labels: int, n_codes: int
) -> np.ndarray:
    """Weights by (label, code, column), from codes by (column, row)."""
    n_columns = len(codes)
    half = (len(codes) + 1) // 2
    if n_columns > 1 and n_codes <= 16 and 3 * n_labels * n_codes**2 < len(labels):
        # With many rows, it is quicker to count two columns as one and take the margins.
        pairs = _count_dense(codes[:half] * n_codes + codes[-half:], labels, weights, n_labels, n_codes**2)
        pairs = pairs.reshape(n_labels, n_codes, n_codes, half)
        return np.concatenate([pairs.sum(axis=2)[..., : n_columns - half], pairs.sum(axis=1)], axis=2)
    size = n_labels * n_codes * n_columns
    narrow = np.min_scalar_type(size).type  # narrow integers are quicker to add
    place = codes * narrow(n_columns)
    place += np.arange(n_columns, dtype=narrow)[:, None]
    place += (labels * (n_codes * n_columns)).astype(narrow)
    mass = None if weights is None else np.tile(weights, n_columns)
    return np.bincount(place.ravel(), mass, size).reshape(n_labels, n_codes, n_columns)


def _cut_dense(block: np.ndarray, levels: np.ndarray, n_bins: int, weights: np.ndarray | None) -> np.ndarray:
    n_rows, n_columns = block.shape
    values = np.fmin(block.T, np.inf, order="C")  # NumPy's fast sort gives up on NaN
    # Where one value fills most cells, as 0 does among counts, the quicksort is several times slower than the other.
    is_repetitive = 2 * np.count_nonzero(values[:, 1:] == values[:, :-1]) > values.size
    order = np.argsort(values, axis=1, stable=is_repetitive)
    mass = None if weights is None else weights[order].ravel()
    starts = np.arange(n_columns) * n_rows
    order += starts[:, None]
    return _cut(values.ravel(), order.ravel(), mass, starts, levels, n_bins)


def _cut_sparse(block: sparse.csc_array, n_bins: int, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Codes of the stored cells, and of each column's implicit zeros, which enter as one heavy cell."""
    n_rows, n_columns = block.shape
    weights = np.ones(n_rows) if weights is None else weights
    stored = np.diff(block.indptr)
    columns = np.arange(n_columns)
    owner = np.repeat(columns, stored)
    mass = weights[block.indices]
    values = np.r_[np.fmin(block.data, np.inf), np.where(stored < n_rows, 0, np.inf)]
    mass = np.r_[mass, weights.sum() - np.bincount(owner, mass, n_columns)]
    order = np.lexsort((values, np.r_[owner, columns]))
    codes = _cut(values, order, mass[order], block.indptr[:-1] + columns, np.zeros(n_columns), n_bins)
    return codes[: len(owner)], codes[len(owner) :]


def _cut(
    values: np.ndarray, order: np.ndarray, mass: np.ndarray | None, starts: np.ndarray, levels: np.ndarray, n_bins: int
) -> np.ndarray:
    """Codes for flat `values`, in which infinity is a gap. `order` sorts each column, and `mass` is in that order."""
    ordered = values[order]
    is_new = np.ones(len(ordered) + 1, dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_new[1:-1])
    is_new[starts] = True
    bounds = np.flatnonzero(is_new)  # of the runs of equal values
    below = bounds if mass is None else np.r_[0, np.cumsum(mass)][bounds]
    first = np.asarray(np.searchsorted(bounds, np.r_[starts, len(ordered)]))  # each column's first run
    has_gaps = np.isinf(ordered[bounds[first[1:]] - 1])
    end = first[1:] - has_gaps
    first = first[:-1]
    # A run goes to the bin that holds its middle, so the first run of each bin is found by bisection.
    steps = np.arange(n_bins + 1)
    quantiles = 2 * below[first, None] + 2 * (below[end] - below[first])[:, None] * steps / n_bins
    edges = np.searchsorted(below[:-1] + below[1:], quantiles)
    edges = np.where((end - first <= n_bins)[:, None], first[:, None] + steps, edges)
    edges[:, 0] = first
    edges[:, -1] = end
    lengths = np.diff(bounds[np.minimum(edges, end[:, None])].ravel(), append=len(ordered))
    codes = np.empty(len(ordered), np.uint8)
    codes[order] = np.repeat(np.tile(np.r_[steps[1:], GAP].astype(np.uint8), len(starts)), lengths)
    for column in np.flatnonzero(levels):
        cells = slice(starts[column], starts[column] + len(ordered) // len(starts))
        codes[cells] = values[cells] + 1
    return codes
