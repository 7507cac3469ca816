import numpy as np
import pandas as pd
import pytest

from nanselect.tables.reading import read_table


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def clinic(rng):
    """A clean table with every kind of column: what each messy file should come back as."""
    n = 40
    return pd.DataFrame(
        {
            "visit": pd.date_range("2024-01-03", periods=n, freq="5D").astype("datetime64[us]"),
            "age": rng.integers(20, 80, n),
            "income": np.where(np.arange(n) % 9 == 4, np.nan, rng.uniform(100, 90_000, n).round(2)),
            "change": rng.normal(size=n).round(2),
            "city": rng.choice(["Zürich", "São Paulo", "Paris, TX"], n),
            "outcome": rng.choice(["sick", "well"], n),
        }
    )


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file and give its path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(saved):
    return lambda content, name="table.csv", **options: read_table(saved(content, name), **options)


@pytest.fixture
def name(rng):
    """Names that mean nothing in any language, so that no rule can lean on one."""
    return lambda: "".join(rng.choice(list("bcdfghjklmpqvwxzäøž"), 7))


@pytest.fixture
def measured(rng, name):
    """A table of measurements under meaningless names."""
    return lambda n_rows, n_columns=5: pd.DataFrame(
        {name(): rng.normal(50, 10, n_rows).round(2) for _ in range(n_columns)}
    )
