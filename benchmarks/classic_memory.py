"""Peak memory and time of the classic selectors on a wide sparse table, each in a process of its own.

    python benchmarks/classic_memory.py DATA_FOLDER [SELECTOR ...]

The folder holds Dorothea (800 x 100,000) in svmlight form, as dorothea_train*. The peer is scikit-learn's chi2.
Memory is the whole process's, imports included. It runs on Linux.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from sklearn.datasets import load_svmlight_file
from sklearn.feature_selection import SelectKBest, chi2
from threadpoolctl import threadpool_limits

from nanselect import make_selector
from nanselect.selectors.registry import SELECTORS

PEER = "sklearn chi2"


def measure(name, path):
    X, y = load_svmlight_file(path, n_features=100_000)
    selector = SelectKBest(chi2, k=50) if name == PEER else make_selector(name, k=50, random_state=0)
    start = time.process_time()
    with threadpool_limits(1):
        selector.fit(X, y)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, time.process_time() - start


if __name__ == "__main__":
    default = [name for name, path in SELECTORS.items() if path.startswith(("filters.", "information."))]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("selectors", nargs="*", default=default)
    arguments = parser.parse_args()
    path = next(arguments.data.rglob("dorothea_train*"), None) or parser.error("no dorothea_train* in that folder")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        peer, _ = pool.submit(measure, PEER, path).result()
        for name in arguments.selectors:
            megabytes, seconds = pool.submit(measure, name, path).result()
            print(f"{name:22}{megabytes:6.0f} MB{megabytes / peer:6.2f}x {PEER}{seconds:8.1f} s", flush=True)
