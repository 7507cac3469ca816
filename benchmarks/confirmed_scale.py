"""What confirming columns costs on large tables, beside one fit of NNFS, of which a default run makes several.

    python benchmarks/confirmed_scale.py 1000000x200 500x200000

Ten columns make two classes, and a tenth of the cells are missing. Times are CPU seconds on one core. Memory is the
most that the selector allocates beyond the table.
"""

import sys
import tracemalloc
from time import process_time

import numpy as np

from nanselect import make_selector


def make_table(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns), dtype=np.float32)
    y = X[:, :10].sum(axis=1) + rng.normal(size=n_rows) > 0
    X[rng.integers(10, size=X.shape, dtype=np.uint8) == 0] = np.nan
    return X, y


def main() -> None:
    for shape in sys.argv[1:]:
        X, y = make_table(*map(int, shape.split("x")))
        selector = make_selector("confirmed", random_state=0)
        start = process_time()
        found = selector.fit(X, y).get_support(indices=True)
        seconds = process_time() - start
        tracemalloc.start()
        selector.fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        start = process_time()
        make_selector("nnfs", k=50, random_state=0, progress=False).fit(X, y)
        print(
            f"{shape}: {seconds:.1f} s, {seconds / (process_time() - start):.1f} NNFS fits; {peak / 1e6:.0f} MB, "
            f"{peak / X.nbytes:.1f} times the table; {(found < 10).sum()} of 10 found, {(found >= 10).sum()} false",
            flush=True,
        )


if __name__ == "__main__":
    main()
