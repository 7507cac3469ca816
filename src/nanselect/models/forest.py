"""A random forest on binned columns.

Forests took most of a run's time. This one is several times faster than scikit-learn's, because it searches 63 bins
instead of sorting, and stores no tree: held-out rows travel down each tree while it grows.
"""

import numpy as np
from numba import njit

from nanselect.models.split import Split

N_TREES = 100
GAP = 63  # the bin of a gap; observed values fill the bins below it
REGRESSION_LEAF = 3


def random_forest(split: Split) -> np.ndarray:
    n_train, n_columns = split.n_train, split.values.shape[1]
    bins = np.stack([_binned(column, n_train) for column in split.values.T])
    # Gini impurity is the squared error of class indicators, so one search serves classes and quantities.
    if split.n_classes:
        output, value, tried, leaf = split.y.astype(np.uint32), np.ones(n_train), int(n_columns**0.5), 1
    else:
        output, value, tried, leaf = np.zeros(n_train, np.uint32), split.y, n_columns // 3, REGRESSION_LEAF
    votes = np.zeros((len(split.values) - n_train, max(split.n_classes, 1)))
    rng = np.random.default_rng(split.seed)
    # A bootstrap that draws rows by weight balances the classes, which weights alone do not in fully grown trees.
    pool = np.repeat(np.arange(n_train), np.maximum(np.round(split.weights * 16), 1).astype(int))
    columns = np.arange(n_columns)
    for _ in range(N_TREES):
        draws = np.bincount(pool[rng.integers(len(pool), size=n_train)], minlength=n_train).astype(np.float64)
        _grow(bins, output, value, draws, columns, max(tried, 1), leaf, int(rng.integers(1, 2**31 - 1)), votes)
    return split.decide(votes / N_TREES)


def _binned(column: np.ndarray, n_train: int) -> np.ndarray:
    gaps = np.isnan(column)
    observed = np.sort(column[:n_train][~gaps[:n_train]])
    steps = np.flatnonzero(observed[1:] > observed[:-1])
    if len(steps) >= GAP:
        quantiles = np.arange(1, GAP) * len(observed) // GAP
        steps = steps[np.minimum(np.searchsorted(steps, quantiles), len(steps) - 1)]
    edges = (observed[steps].astype(np.float64) + observed[steps + 1]) / 2
    return np.where(gaps, GAP, np.searchsorted(edges, column)).astype(np.uint8)


@njit(cache=True, error_model="numpy")
def _grow(
    bins: np.ndarray,
    output: np.ndarray,
    value: np.ndarray,
    draws: np.ndarray,
    columns: np.ndarray,
    n_tried: int,
    min_leaf: int,
    random: int,
    votes: np.ndarray,
) -> None:
    """Grow one tree on the drawn rows and add its prediction for the held-out rows to `votes`."""
    n_train, n_outputs = len(draws), votes.shape[1]
    rows = np.empty(bins.shape[1], np.uint32)  # drawn rows, then held-out rows; a node is one range of each
    n_rows = 0
    for row in range(bins.shape[1]):
        if row >= n_train or draws[row] > 0:
            rows[n_rows] = row
            n_rows += 1
    sums, weights = np.zeros((GAP + 1, n_outputs)), np.zeros(GAP + 1)
    total, left, present = np.zeros(n_outputs), np.zeros(n_outputs), np.zeros(n_outputs, np.uint32)
    filled = np.zeros(GAP + 1, np.uint32)
    n_drawn = n_rows - len(votes)
    # Each node has its own random state, so a branch that is skipped leaves the others as they would have been.
    nodes, picks = [(0, n_drawn, n_drawn, n_rows, random)], np.empty(len(columns), np.int64)
    while nodes:
        start, stop, held_start, held_stop, random = nodes.pop()
        if held_start == held_stop:
            continue  # no held-out row comes here, so the branch would change nothing
        weight, pure, first = 0.0, True, rows[start]
        total[:] = 0
        for row in rows[start:stop]:
            total[output[row]] += draws[row] * value[row]
            weight += draws[row]
            pure &= (output[row] == output[first]) & (value[row] == value[first])
        n_present = 0
        for index in range(n_outputs):
            present[n_present] = index
            n_present += total[index] != 0 or n_outputs == 1

        best, best_column, best_cut, best_gaps_left = -1.0, -1, 0, False
        varied = n_picked = 0
        for place in range(0 if pure or weight < 2 * min_leaf else len(columns)):
            random = random * 48271 % 2147483647  # a Lehmer generator: enough to shuffle columns
            pick = place + random % (len(columns) - place)
            columns[place], columns[pick] = columns[pick], columns[place]
            picks[place], n_picked = pick, place + 1
            column = bins[columns[place]]
            for row in rows[start:stop]:
                sums[column[row], output[row]] += draws[row] * value[row]
                weights[column[row]] += draws[row]
            n_filled = 0
            for index in range(GAP + 1):
                filled[n_filled] = index
                n_filled += weights[index] > 0
            for gaps_left in range(2 if weights[GAP] > 0 else 1):
                left_weight = gaps_left * weights[GAP]
                for index in present[:n_present]:
                    left[index] = gaps_left * sums[GAP, index]
                for step in range(n_filled - 1 - gaps_left):
                    left_weight += weights[filled[step]]
                    left_squares = right_squares = 0.0
                    for at in range(n_present):
                        index = present[at]
                        left[index] += sums[filled[step], index]
                        left_squares += left[index] ** 2
                        right_squares += (total[index] - left[index]) ** 2
                    gain = left_squares / left_weight + right_squares / (weight - left_weight)
                    if gain > best and min(left_weight, weight - left_weight) >= min_leaf:
                        best, best_column = gain, columns[place]
                        best_cut = GAP - 1 if filled[step + 1] == GAP else (filled[step] + filled[step + 1] - 1) // 2
                        best_gaps_left = gaps_left == 1 if weights[GAP] > 0 else 2 * left_weight > weight
            for step in range(n_filled):
                weights[filled[step]] = 0
                for at in range(n_present):
                    sums[filled[step], present[at]] = 0
            varied += n_filled > 1
            if varied == n_tried:
                break
        for place in range(n_picked - 1, -1, -1):
            columns[place], columns[picks[place]] = columns[picks[place]], columns[place]

        if best_column < 0:
            for row in rows[held_start:held_stop]:
                for index in present[:n_present]:
                    votes[row - n_train, index] += total[index] / weight
            continue
        middle = _partition(rows, start, stop, bins[best_column], best_cut, best_gaps_left)
        held_middle = _partition(rows, held_start, held_stop, bins[best_column], best_cut, best_gaps_left)
        nodes.append((start, middle, held_start, held_middle, random))
        nodes.append((middle, stop, held_middle, held_stop, random * 16807 % 2147483647))


@njit(cache=True)
def _partition(rows: np.ndarray, start: int, stop: int, column: np.ndarray, cut: int, gaps_left: bool) -> int:
    """Move the rows that go left to the front of the range, without a branch that the CPU would mispredict."""
    middle = start
    for place in range(start, stop):
        row = rows[place]
        rows[place] = rows[middle]
        rows[middle] = row
        middle += (column[row] <= cut) | (gaps_left & (column[row] == GAP))
    return middle
