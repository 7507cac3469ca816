"""Growing one tree of a forest, compiled."""

import numpy as np

from nanselect.compiling import cached_njit

GAP = 63  # the bin of a gap; observed values fill the bins below it


@cached_njit(error_model="numpy")
def grow_tree(
    bins: np.ndarray,
    output: np.ndarray,
    value: np.ndarray,
    draws: np.ndarray,
    columns: np.ndarray,
    n_tried: int,
    min_leaf: int,
    random: int,
    votes: np.ndarray,
    splits: np.ndarray,
    max_depth: int,
    gains: np.ndarray,
) -> int:
    """Grow one tree on the drawn rows, add its prediction for the held-out rows to `votes`, and count its nodes.

    `bins` has the training rows first. If `splits` has room, the tree is kept instead: a node's column, cut, side
    for gaps and left child go into its row of `splits`, and a leaf's prediction into its row of `votes`.
    If `gains` has an entry for each column, the fall in squared error at each of its splits is added there.
    A negative `max_depth` sets no limit.
    """
    is_kept = len(splits) > 0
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
    n_drawn = n_rows - (bins.shape[1] - n_train)
    n_nodes = 1
    # Each node has its own random state, so a branch that is skipped leaves the others as they would have been.
    nodes, picks = [(0, n_drawn, n_drawn, n_rows, random, 0, 0)], np.empty(len(columns), np.int64)
    while nodes:
        start, stop, held_start, held_stop, random, node, depth = nodes.pop()
        if held_start == held_stop and not is_kept and not len(gains):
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
        for place in range(0 if pure or depth == max_depth or weight < 2 * min_leaf else len(columns)):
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
            if is_kept:
                votes[node] = total / weight
            for row in rows[held_start:held_stop]:
                for index in present[:n_present]:
                    votes[row - n_train, index] += total[index] / weight
            continue
        if len(gains):
            gains[best_column] += best - (total**2).sum() / weight
        middle = _partition(rows, start, stop, bins[best_column], best_cut, best_gaps_left)
        held_middle = _partition(rows, held_start, held_stop, bins[best_column], best_cut, best_gaps_left)
        if is_kept:
            splits[node, 0] = best_column
            splits[node, 1] = best_cut
            splits[node, 2] = best_gaps_left
            splits[node, 3] = n_nodes
        nodes.append((start, middle, held_start, held_middle, random, n_nodes, depth + 1))
        nodes.append((middle, stop, held_middle, held_stop, random * 16807 % 2147483647, n_nodes + 1, depth + 1))
        n_nodes += 2
    return n_nodes


@cached_njit()
def _partition(rows: np.ndarray, start: int, stop: int, column: np.ndarray, cut: int, gaps_left: bool) -> int:
    """Move the rows that go left to the front of the range, without a branch that the CPU would mispredict."""
    middle = start
    for place in range(start, stop):
        row = rows[place]
        rows[place] = rows[middle]
        rows[middle] = row
        middle += (column[row] <= cut) | (gaps_left & (column[row] == GAP))
    return middle
