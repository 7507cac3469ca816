"""A quick floor under each training row's distance, in single precision, which dismisses most rows of a search."""

import numpy as np

from nanselect.compiling import cached_njit
from nanselect.stats.bits import lowest_bit

WORD = 64  # rows whose comparisons make up one integer
UNROLL = 4  # columns that are summed in registers
LARGEST = 1e15  # of a rough value, so that a million squares add up to less than `VISITED`
VISITED = np.float32(1e38)  # a floor that no bound reaches
EPSILON = np.finfo(np.float32).eps
TINY = np.float32(1e-30)  # squares below this have lost digits

kernel = cached_njit(nogil=True, fastmath={"nnan", "ninf", "nsz", "contract"})


def roughly(values: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Values by (column, row) for `fill_floor`. Clipping brings rows no further apart."""
    return np.clip(values - centre[:, None], -LARGEST, LARGEST).astype(np.float32)


@kernel
def fill_floor(floor: np.ndarray, peak: np.ndarray, train: np.ndarray, query: np.ndarray, n_droppable: int) -> None:
    """Sum the squared differences, less the largest among the last `n_droppable` columns and all rounding error."""
    floor[:] = 0
    peak[:] = 0
    n_fixed = len(train) - n_droppable
    n_unrolled = n_droppable // UNROLL * UNROLL
    for column in range(len(train) - n_unrolled):
        value = query[column]
        for row in range(len(floor)):
            square = (train[column, row] - value) ** 2
            floor[row] += square
            if column >= n_fixed:
                peak[row] = max(peak[row], square)
    for first in range(len(train) - n_unrolled, len(train), UNROLL):
        for row in range(len(floor)):
            total = floor[row]
            largest = peak[row]
            for offset in range(UNROLL):
                place = np.uint64(first + offset)
                square = (train[place, row] - query[place]) ** 2
                total += square
                largest = max(square, largest)
            floor[row] = total
            peak[row] = largest
    # Each addition errs by a share of the total. Each value errs by a share of itself, so the query's size counts too.
    error = np.float32(EPSILON * (len(train) + 8))
    slack = TINY
    for value in query:
        slack += error * value * value
    for row in range(len(floor)):
        floor[row] = max(floor[row] - peak[row] - error * floor[row] - slack, np.float32(0))


@kernel
def rows_within(rows: np.ndarray, floor: np.ndarray, bound: float) -> int:
    """List the rows whose floor is within `bound`, and return how many there are. `floor` has whole words."""
    limit = np.float32(np.minimum(bound, VISITED / 2))
    count = 0
    for start in range(0, len(floor), WORD):
        marks = np.uint64(0)
        for place in range(WORD):
            marks |= np.uint64(floor[np.uint64(start + place)] <= limit) << np.uint64(place)
        while marks:
            rows[np.uint64(count)] = start + lowest_bit(marks)
            count += 1
            marks &= marks - np.uint64(1)
    return count
