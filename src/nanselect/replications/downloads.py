"""The public tables of the paper's study, fetched once and stored as Parquet."""

import socket
import sys
import tempfile
from pathlib import Path

import pandas as pd

from nanselect.errors import InputError

# UCI's client is used where rows have identifiers: scikit-learn's OpenML client drops identifier columns.
UCI_IDS = {"mice": 342, "musk1": 74, "musk2": 75, "spambase": 94, "bands": 32, "optdigits": 80}
MNIST_ID, MNIST_TRAINING_ROWS = 554, 60_000
SILENT_SECONDS = 30  # a server that sends nothing for so long is given up
PUBLIC_TABLES = (*UCI_IDS, "mnist")
# Identifiers, and the three columns that together spell a mouse's class.
NOT_FEATURES = ["MouseID", "Genotype", "Treatment", "Behavior", "molecule_name", "conformation_name"]


def download(name: str, path: Path) -> pd.DataFrame:
    """The columns, `target`, and where they apply `group` and `split`. `path` is where the caller will keep it."""
    print(f"Downloading {name}", file=sys.stderr)
    usual_timeout = socket.getdefaulttimeout()
    socket.setdefaulttimeout(SILENT_SECONDS)  # neither client takes a timeout
    try:
        return _mnist() if name == "mnist" else _from_uci(UCI_IDS[name])
    except Exception as error:  # each client has its own errors, and all have the same remedy
        origin = f"OpenML data set {MNIST_ID}" if name == "mnist" else f"UCI data set {UCI_IDS[name]}"
        extra = " and train or test in `split`" * (name == "mnist")
        extra += " and the subject in `group`" * name.startswith(("mice", "musk"))
        raise InputError(
            f"{name} could not be downloaded ({error}). Save {origin} as {path}, with the class in `target`{extra}."
        ) from None
    finally:
        socket.setdefaulttimeout(usual_timeout)


def _from_uci(identifier: int) -> pd.DataFrame:
    from ucimlrepo import fetch_ucirepo

    data = fetch_ucirepo(id=identifier).data
    whole, target = data.original, data.targets.columns[0]
    table = whole.drop(columns=[target, *NOT_FEATURES], errors="ignore").assign(target=whole[target])
    if "MouseID" in whole:
        return table.assign(group=whole["MouseID"].str.rsplit("_", n=1).str[0])  # 309_1 is mouse 309's first row
    return table.assign(group=whole["molecule_name"]) if "molecule_name" in whole else table


def _mnist() -> pd.DataFrame:
    from sklearn.datasets import fetch_openml

    with tempfile.TemporaryDirectory() as scratch:  # its own cache would be a second copy, outside `data_dir`
        # Every value fits a byte. Saying so also avoids the client's text handling, which fails under pandas 3.1.
        reading = {"as_frame": True, "read_csv_kwargs": {"dtype": "uint8"}}
        pixels, digits = fetch_openml(data_id=MNIST_ID, return_X_y=True, data_home=scratch, n_retries=1, **reading)
    split = pd.Series("train", pixels.index).mask(pixels.index >= MNIST_TRAINING_ROWS, "test")
    return pd.concat([pixels, digits.rename("target"), split.rename("split")], axis=1)
