"""The columns that a whole default run recommends: how they score beside the lasso's, and how much a seed moves them.

    python benchmarks/recommendation.py DATA quality
    python benchmarks/recommendation.py DATA steadiness --tables hcc colon

DATA, the splits and the score are those of `nnfs_applied.py`. Agreement is the share of columns that two seeds'
recommendations have in common (Dice's coefficient).
"""

import argparse
import warnings
from itertools import combinations, islice
from pathlib import Path

import numpy as np
import pandas as pd
from nnfs_applied import FOLDS, TABLES, score, splits
from nnfs_peers import choose
from yardstick import read

from nanselect import run_study

SEEDS = range(3)


def as_study(data):
    """The training rows as a table, and the parameters that say what it is."""
    frame = pd.DataFrame(data.X).add_prefix("x").assign(target=data.y)
    parameters = {"target": "target", "task": "regression" if data.is_regression else "classification"}
    if data.groups is None:
        return frame, parameters
    return frame.assign(group=data.groups), parameters | {"groups": "group"}


def recommend(data, seed):
    """The summary of a run on the training rows. Simulated gaps play no part in the choice, so they are left out."""
    frame, parameters = as_study(data)
    return run_study(frame, **parameters, missing_rates=0, seed=seed, progress=False, n_jobs=1).summary


def quality(frame):
    for data, X_test, y_test in islice(splits(frame, None), FOLDS):
        chosen = [int(name[1:]) for name in recommend(data, data.seed)["selected"]]
        order, size = choose("peer:lasso", data, "auto")
        yield {
            "run": score(data, np.array(chosen), X_test, y_test),
            "its columns": len(chosen),
            "lasso": score(data, order[:size], X_test, y_test),
            "the lasso's columns": size,
        }


def steadiness(frame):
    data = next(splits(frame, None))[0]
    for first, second in combinations([recommend(data, seed) for seed in SEEDS], 2):
        shared = len(set(first["selected"]) & set(second["selected"]))
        yield {
            "agreement": 2 * shared / (first["k"] + second["k"]),
            "same selector": first["selector"] == second["selector"],
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("measure", choices=["quality", "steadiness"])
    parser.add_argument("-t", "--tables", nargs="+", default=TABLES)
    arguments = parser.parse_args()
    measure = {"quality": quality, "steadiness": steadiness}[arguments.measure]
    means = {}
    with warnings.catch_warnings(action="ignore"):
        for table in arguments.tables:
            means[table] = pd.DataFrame(measure(read(arguments.data, table))).mean()
            print(table, means[table].round(2).to_dict(), flush=True)
    print("mean", pd.DataFrame(means).mean(axis=1).round(2).to_dict())
