"""Time and peak memory of `apply` as its file grows, beside pandas reading the file and writing as many columns.

    python benchmarks/applying.py 1000000x200 20000000x200

A file in parts is never held whole, so the memory should stay level. Pandas runs only where the table would fit.
"""

import sys
import tempfile
from pathlib import Path

import psutil
from pyarrow import csv, parquet
from reading import write_table
from whole_run import kedro_run, measure

PANDAS = "import sys, pandas; pandas.read_{}(sys.argv[1]).iloc[:, :7].to_csv(sys.argv[2])"
PANDAS_BYTES_A_CELL = 24


def as_parquet(path):
    batches = csv.open_csv(path, csv.ReadOptions(block_size=1 << 27))
    with parquet.ParquetWriter(path.with_suffix(".parquet"), batches.schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
    return path.with_suffix(".parquet")


def compare(folder, n_rows, n_columns):
    write_table(folder / "study.csv", 500, n_columns)
    study = {"target": "class", "selectors": "anova", "k": 5, "missing_rates": 0}
    kedro_run(folder, input=folder / "study.csv", **study)
    selection = next(folder.glob("out/*/selection.json"))
    write_table(folder / "new.csv", n_rows, n_columns)
    for convert in Path, as_parquet:
        file = convert(folder / "new.csv")
        ours = kedro_run(folder, flags=["--pipelines", "apply"], input=file, selection=selection)
        theirs = "too large"
        if n_rows * n_columns * PANDAS_BYTES_A_CELL < psutil.virtual_memory().available:
            theirs = measure(sys.executable, "-c", PANDAS.format(file.suffix[1:]), file, folder / "pandas.csv")
        size = f"{file.stat().st_size / 1e9:.1f} GB"
        print(f"{n_rows:,} x {n_columns:,}, {file.suffix} of {size}: {ours}; pandas {theirs}", flush=True)


if __name__ == "__main__":
    for shape in sys.argv[1:] or ["1000000x200"]:
        with tempfile.TemporaryDirectory() as scratch:
            compare(Path(scratch), *map(int, shape.split("x")))
