"""Compiled nearest-neighbour search for many subsets of columns at once.

The inner loops run over `LANES` independent searches, with no branches, so they compile to vector instructions.
Each search holds its nearest rows as sorted keys: a squared distance whose last bits are replaced by the row's
number, so that one integer comparison goes by distance and then by number. `places` has an entry per neighbour
held; the compiler knows a tuple's length, and unrolls the loop over it.
"""

import numpy as np
from numba import njit

from nanselect.compiling import cached_njit
from nanselect.selectors.search.distance_floor import VISITED, WORD, fill_floor, rows_within

LANES = 32
TILE, UNROLL = 32, 4  # training rows whose partial sums stay in the processor's cache; and in its registers
RUN = 8  # consecutive training rows, for which the nearest of them stands in at first
FAR = 1e300
MANY_ROWS = 8 * LANES  # with more rows within the bound, it pays to visit the nearest of them first
NEAR_SHARE = 0.25  # of the bound

# No fused multiply-add: dropping a column relies on a square, less itself, being exactly 0.
kernel = cached_njit(nogil=True, fastmath={"nnan", "ninf", "nsz"})
inlined = njit(forceinline=True, fastmath={"nnan", "ninf", "nsz"})


@kernel
def nearest_in_step(
    exact: tuple[np.ndarray, np.ndarray],
    rough: tuple[np.ndarray, np.ndarray],
    own: tuple[np.ndarray, np.ndarray],
    n_droppable: int,
    places: tuple[int, ...],
) -> np.ndarray:
    """Training rows by (held-out row, neighbour, subset), for subsets that each add, or each drop, one column.

    What the subsets share puts a floor under a row's distance in all of them, and most rows are dismissed on that.
    Each pair has the training rows and the held-out rows. `exact`, by (row, column), holds the shared columns and then
    any droppable ones. `rough` holds the same by (column, row), in single precision. `own` is by (row, subset), in
    whole lanes.
    """
    train, test = exact
    n_groups = own[0].shape[1] // LANES
    found = np.empty((len(test), len(places), n_groups * LANES), np.int32)
    nearest = np.empty((n_groups, len(places) * LANES), np.int64)
    floor = np.full(-(-len(train) // WORD) * WORD, VISITED, np.float32)
    peak = np.empty(len(train), np.float32)
    rows = np.zeros(len(floor) + UNROLL, np.uint32)
    shared = np.empty((len(rows), 2))
    number = _number_bits(len(floor))
    for query in range(len(test)):
        fill_floor(floor[: len(train)], peak, rough[0], rough[1][:, query], n_droppable)
        nearest[:] = np.float64(FAR).view(np.int64)
        # The likeliest rows go first, to tighten the bound that the others must beat.
        for sweep in range(3):
            if sweep == 0:
                count = _promising_rows(rows, floor[: len(train)], number)
                is_last = False
            else:
                bound = _farthest_held(nearest, len(places), number)
                count = rows_within(rows, floor, bound)
                is_last = sweep == 2 or count <= MANY_ROWS
                if not is_last:
                    count = rows_within(rows, floor, NEAR_SHARE * bound)
            for row in rows[:count]:
                floor[row] = VISITED
            _measure_shared(shared, rows, count, train, test[query], n_droppable)
            _visit(rows, count, shared, own[0], own[1][query], nearest, number, places)
            if is_last:
                break
        for group in range(n_groups):
            for place in range(len(places)):
                for lane in range(LANES):
                    found[query, place, group * LANES + lane] = nearest[group, place * LANES + lane] & number
    return found


@kernel
def _measure_shared(
    shared: np.ndarray, rows: np.ndarray, count: int, train: np.ndarray, query: np.ndarray, n_droppable: int
) -> None:
    """For each listed row: the sum of its squared differences but for the largest droppable one, and that one.

    Kept apart, a column of huge values leaves no rounding error behind when it is dropped.
    """
    n_fixed = np.uint64(len(query) - n_droppable)
    for place in range(count):
        total = largest = 0.0
        for column in range(n_fixed):
            total += (train[rows[place], column] - query[column]) ** 2
        for column in range(n_fixed, np.uint64(len(query))):
            square = (train[rows[place], column] - query[column]) ** 2
            total += min(square, largest)
            largest = max(square, largest)
        shared[place, 0] = total
        shared[place, 1] = largest
    shared[count : count + UNROLL] = FAR  # fills the last batch of a visit


@kernel
def _visit(
    rows: np.ndarray,
    count: int,
    shared: np.ndarray,
    own_train: np.ndarray,
    own_query: np.ndarray,
    nearest: np.ndarray,
    number: int,
    places: tuple[int, ...],
) -> None:
    """Offer the rows to every subset's search, four at a time, so that the nearest stay in registers between them."""
    for first in range(0, count, UNROLL):
        batch = (
            (rows[first], shared[first, 0], shared[first, 1]),
            (rows[first + 1], shared[first + 1, 0], shared[first + 1, 1]),
            (rows[first + 2], shared[first + 2, 0], shared[first + 2, 1]),
            (rows[first + 3], shared[first + 3, 0], shared[first + 3, 1]),
        )
        for group in range(len(nearest)):
            for lane in range(LANES):
                own = np.uint64(group * LANES + lane)
                keys = (
                    _own_key(batch[0], own_train, own_query, own, number),
                    _own_key(batch[1], own_train, own_query, own, number),
                    _own_key(batch[2], own_train, own_query, own, number),
                    _own_key(batch[3], own_train, own_query, own, number),
                )
                for key in keys:
                    _insert(key, nearest, group, lane, places)


@inlined
def _own_key(taken: tuple, own_train: np.ndarray, own_query: np.ndarray, own: np.uint64, number: int) -> np.int64:
    row, least, largest = taken
    return _key(least + abs(largest - (own_train[row, own] - own_query[own]) ** 2), row, number)


@inlined
def _farthest_held(nearest: np.ndarray, n_places: int, number: int) -> float:
    """A distance beyond which a row can join no search."""
    worst = np.int64(0)
    for group in range(len(nearest)):
        for lane in range(LANES):
            worst = max(worst, nearest[group, (n_places - 1) * LANES + lane])
    return np.int64(worst | number).view(np.float64)


@kernel
def nearest_in_any(
    train: np.ndarray,
    test: np.ndarray,
    order: np.ndarray,
    sizes: np.ndarray,
    shared: np.ndarray,
    places: tuple[int, ...],
) -> np.ndarray:
    """Training rows by (held-out row, neighbour, subset), for any subsets as `reuse_plan` lays them out.

    A stack holds the partial distances, a level per column, and only the levels that changed are redone.
    `train` and `test` are by (column, row). The first pass ranks runs of rows by their nearest, which spares most
    insertions: the k nearest rows must lie in the k nearest runs.
    """
    n_rows = train.shape[1]
    n_queries = test.shape[1]
    one = np.uint64(1)
    found = np.empty((n_queries, len(places), len(order)), np.int32)
    nearest = np.empty((len(order), len(places) * LANES), np.int64)
    number = _number_bits(n_rows + TILE)
    known = np.zeros((len(train), TILE))
    queries = np.zeros((len(train), LANES))
    stack = np.zeros((np.int64(sizes.max()), TILE, LANES))
    for left in range(0, n_queries, LANES):
        nearest[:] = np.iinfo(np.int64).max
        _copy_tile(queries, test, left)
        for top in range(0, n_rows, TILE):
            _copy_tile(known, train, top)
            stack[0] = 0
            stack[0, n_rows - top :] = FAR  # past the last row
            for subset in range(np.uint64(len(order))):
                last = sizes[subset] - one
                for level in range(shared[subset], last):
                    column = order[subset, level]
                    for first in range(0, TILE, UNROLL):
                        for lane in range(LANES):
                            for offset in range(UNROLL):
                                row = np.uint64(first + offset)
                                square = (known[column, row] - queries[column, lane]) ** 2
                                stack[level + one, row, lane] = stack[level, row, lane] + square
                column = order[subset, last]
                for first in range(0, TILE, RUN):
                    for lane in range(LANES):
                        least = 2 * FAR
                        for offset in range(RUN):
                            row = np.uint64(first + offset)
                            square = (known[column, row] - queries[column, lane]) ** 2
                            least = min(least, stack[last, row, lane] + square)
                        _insert(_key(least, top + first, number), nearest, subset, lane, places)
        for subset in range(len(order)):
            _open_runs(nearest, subset, train, queries, order[subset, : sizes[subset]], number, places)
        for lane in range(min(LANES, n_queries - left)):
            for place in range(len(places)):
                for subset in range(len(order)):
                    found[left + lane, place, subset] = nearest[subset, place * LANES + lane] & number
    return found


@kernel
def _open_runs(
    nearest: np.ndarray,
    subset: int,
    train: np.ndarray,
    queries: np.ndarray,
    columns: np.ndarray,
    number: int,
    places: tuple[int, ...],
) -> None:
    """Replace a subset's nearest runs by the nearest rows in them."""
    last = np.uint64(train.shape[1] - 1)
    starts = nearest[subset] & number
    nearest[subset] = np.iinfo(np.int64).max
    distances = np.empty((RUN, LANES))
    for place in range(len(places)):
        for offset in range(RUN):
            for lane in range(LANES):
                distances[offset, lane] = FAR * (np.uint64(starts[place * LANES + lane] + offset) > last)
        for column in columns:
            values = train[column]
            for lane in range(LANES):
                for offset in range(RUN):
                    row = min(np.uint64(starts[place * LANES + lane] + offset), last)
                    distances[offset, lane] += (values[row] - queries[column, lane]) ** 2
        for offset in range(RUN):
            for lane in range(LANES):
                key = _key(distances[offset, lane], starts[place * LANES + lane] + offset, number)
                _insert(key, nearest, subset, lane, places)


@kernel
def tally(
    found: np.ndarray, n_neighbours: int, slots: np.ndarray, amounts: np.ndarray, n_slots: int, n_subsets: int
) -> np.ndarray:
    """By (subset, held-out row, slot), the mean of what the neighbours put in: a vote for a class, or a target."""
    totals = np.zeros((n_subsets, len(found), n_slots))
    for query in range(len(found)):
        for place in range(n_neighbours):
            for subset in range(n_subsets):
                row = np.uint32(found[query, place, subset])
                totals[subset, query, np.uint64(slots[row])] += amounts[row]
    totals /= n_neighbours
    return totals


@inlined
def _number_bits(n_rows: int) -> int:
    return (2 << int(np.log2(n_rows))) - 1


@inlined
def _key(distance: float, row: int, number: int) -> np.int64:
    return (np.float64(distance).view(np.int64) & ~number) | row


@inlined
def _insert(key: np.int64, nearest: np.ndarray, search: int, lane: int, places: tuple[int, ...]) -> None:
    """Put `key` in its place, pushing the last one out."""
    for place in range(len(places)):
        held = nearest[search, place * LANES + lane]
        nearest[search, place * LANES + lane] = min(held, key)
        key = max(held, key)


@inlined
def _copy_tile(tile: np.ndarray, values: np.ndarray, start: int) -> None:
    for column in range(len(values)):
        for row in range(min(tile.shape[1], values.shape[1] - start)):
            tile[column, row] = values[column, np.uint64(start + row)]


@kernel
def _promising_rows(rows: np.ndarray, floor: np.ndarray, number: int) -> int:
    """List the lowest row of each of `LANES` interleaved shares of the table; return how many are listed."""
    keys = np.full(LANES, np.iinfo(np.int64).max)
    for block in range(len(floor) // LANES):
        for lane in range(LANES):
            row = block * LANES + lane
            keys[lane] = min(keys[lane], _key(floor[np.uint64(row)], row, number))
    for lane in range(LANES):
        rows[lane] = keys[lane] & number
    return LANES if len(floor) >= LANES else 0
