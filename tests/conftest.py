import os

# Before NumPy loads: tests run side by side, and each would otherwise start a thread for every core.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402
import pytest  # noqa: E402


@pytest.fixture(scope="session")
def planted():
    """Makes a table in which only x3 and x7 predict `label`, with a tenth of the cells missing."""

    def make(n_rows=160, n_columns=12, seed=0):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=(n_rows, n_columns)).round(4)
        label = np.where(values[:, 3] - values[:, 7] + 0.3 * rng.normal(size=n_rows) > 0, "sick", "well")
        values[rng.random(values.shape) < 0.1] = np.nan
        return pd.DataFrame(values, columns=[f"x{number}" for number in range(n_columns)]).assign(label=label)

    return make
