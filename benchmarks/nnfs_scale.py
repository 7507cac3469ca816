"""How NNFS's memory and time grow with the table. Linux only, as it reads peak memory from /proc.

python benchmarks/nnfs_scale.py DATA

Memory is the peak that the process holds beyond its imports, the table included. DATA holds dorothea_train.svm.gz.
"""

import argparse
import re
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from sklearn.datasets import load_svmlight_file

from nanselect import NNFSSelector

# Each full size, with a tenth of it.
SHAPES = [((1_000_000, 200), (100_000, 200)), ((500, 200_000), (500, 20_000))]


def memory(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0])


def planted(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """A table with a tenth of its cells missing, whose class the first three columns decide."""
    X = np.random.default_rng(0).random((rows, columns), dtype=np.float32)
    y = X[:, :3].sum(axis=1) > 1.5
    X.ravel()[::11] = np.nan
    return X, y


def fit_dense(rows: int, columns: int) -> tuple[float, float, bool]:
    """Peak memory as a multiple of the table's size, seconds, and whether the planted columns were found."""
    NNFSSelector(k=3, progress=False).fit(*planted(100, 5))
    before = memory("VmRSS")
    X, y = planted(rows, columns)
    start = time.process_time()
    found = NNFSSelector(k=3, progress=False, random_state=0).fit(X, y).get_support()[:3].all()
    return (memory("VmHWM") - before) / X.nbytes, time.process_time() - start, found


def fit_sparse(path: Path) -> int:
    NNFSSelector(k=50, progress=False, random_state=0).fit(*load_svmlight_file(str(path)))
    return memory("VmHWM")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    dorothea = next(parser.parse_args().data.rglob("dorothea_train.svm.gz"))
    # A fresh process for each fit, since a peak never comes down.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for full, tenth in SHAPES:
            peak, seconds, found = pool.submit(fit_dense, *full).result()
            growth = seconds / pool.submit(fit_dense, *tenth).result()[1]
            print(
                f"{full}: memory {peak:.2f} times the table; {seconds:.1f} s, {growth:.1f} times that of {tenth};"
                f" planted columns found: {found}"
            )
        print(f"Dorothea, sparse: {pool.submit(fit_sparse, dorothea).result() / 1e9:.2f} GB, imports included")


if __name__ == "__main__":
    main()
