"""Every selector, reader and stage at a usual size, then at ten times the rows and ten times the columns.

Times are CPU seconds on one thread. "Pipeline" is the same work through a Kedro session, per fit for a selector.

    python benchmarks/scaling.py [selectors] [readers] [stages]
"""

import io
import sys
import tempfile
import time
import tracemalloc
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import arff
import pandas as pd
from click import ClickException
from kedro.framework.project import settings
from kedro.framework.startup import bootstrap_project
from sklearn.datasets import dump_svmlight_file
from threadpoolctl import threadpool_limits
from whole_run import planted

from nanselect import InputError, make_selector, read_table
from nanselect.selectors.registry import SELECTORS

ROWS, COLUMNS, K = 500, 30, 4
SHAPES = {"usual": (ROWS, COLUMNS), "10x rows": (10 * ROWS, COLUMNS), "10x columns": (ROWS, 10 * COLUMNS)}
FITS = 3  # two folds, and all rows
STAGES = ("ingestion", "missingness", "preprocessing", "selection", "evaluation", "reporting")


def seconds(function, *arguments, **keywords):
    start = time.process_time()
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            function(*arguments, **keywords)
    except (InputError, ClickException):
        return float("nan")  # refused as too costly
    return time.process_time() - start


def run(stages, path, **changes):
    fixed = {"input": str(path), "target": "target", "out": str(path.parent / "out"), "n_jobs": 1, "cache_mb": 0}
    with settings.SESSION_CLASS.create(runtime_params=fixed | {"k": K, "folds": 2} | changes) as session:
        session.run(pipeline_names=list(stages))


def selectors(folder):
    for size, shape in {"warm-up": (60, 6), **SHAPES}.items():
        X = pd.read_parquet(path := planted(folder / f"{size}.parquet", *shape))
        y = X.pop("target")
        seconds(run, STAGES[:3], path, missing_rates=0)
        for name in SELECTORS:
            library = seconds(make_selector(name, k=K, random_state=0).fit, X, y)
            if size != "warm-up":
                pipeline = seconds(run, ["selection"], path, selectors=name, missing_rates=0) / FITS
                yield {"job": name, "size": size, "library": library, "pipeline": pipeline}


def readers(folder):
    for size, (n_rows, n_columns) in SHAPES.items():
        frame = pd.read_parquet(planted(folder / "t.parquet", 4 * n_rows, 4 * n_columns)).astype(float).round(4)
        frame.to_csv(folder / "t.csv", index=False)
        frame.to_csv(folder / "t.csv.gz", index=False)
        frame.to_excel(folder / "t.xlsx", index=False)
        dump_svmlight_file(frame.iloc[:, :-1].where(frame > 1, 0), frame["target"], str(folder / "t.svm"))
        table = {"relation": "t", "attributes": [(name, "REAL") for name in frame], "data": frame.to_numpy().tolist()}
        (folder / "t.arff").write_text(arff.dumps(table))
        for path in sorted(folder.glob("t.*")):
            times = {"library": seconds(read_table, path), "pipeline": seconds(run, ["ingestion"], path)}
            yield {"job": path.name.removeprefix("t."), "size": size, **times}


def stages(folder):
    for size, (n_rows, n_columns) in {"warm-up": (20, 2), **SHAPES}.items():
        path = planted(folder / f"{size}.parquet", 4 * n_rows, 4 * n_columns)
        for stage in STAGES:
            pipeline = seconds(run, [stage], path, missing_rates=0.25)
            tracemalloc.start()
            seconds(run, [stage], path, missing_rates=0.25, classifiers="svm", selectors="anova", out=str(folder / "m"))
            peak = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            if size != "warm-up":
                yield {"job": stage, "size": size, "pipeline": pipeline, "MB": peak}


if __name__ == "__main__":
    bootstrap_project(Path(__file__).parents[1])
    for part in selectors, readers, stages:
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
                results = pd.DataFrame(part(Path(scratch)))
            print(results.pivot_table(index="job", columns="size", sort=False).round(2).to_string(), flush=True)
