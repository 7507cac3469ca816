"""The same joblib work on a Dask cluster, which needs no shared disk."""

import atexit
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import joblib

from nanselect.errors import InputError
from nanselect.evaluation.experiment import Experiment
from nanselect.workflow.storage import code_version

CONNECT_SECONDS = 5
WORKER_SECONDS = 20
_shipped: dict[tuple, Any] = {}


@cache
def connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('scheduler= needs Dask. Install nanselect with its extra: pip install ".[dask]"') from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from None
    atexit.register(client.close)
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
        versions = set(client.run(code_version).values())
    except TimeoutError:
        raise InputError(
            f"The scheduler at {address} has no workers. Start one with `dask worker {address}`."
        ) from None
    except ImportError:
        versions = set()
    if versions != {code_version()}:
        raise InputError(f"The workers at {address} need the same versions of nanselect and its libraries as this run.")
    return client


@contextmanager
def backend(address: str, experiment: Experiment) -> Iterator[Any]:
    """Gives a handle to the experiment, which is sent to the cluster once for all of a run's nodes."""
    import dask

    client, key = connect(address), (address, experiment.fingerprint, *experiment.masks)
    if key not in _shipped:
        _shipped.clear()  # tables are studied one after another
        # As a task, not scattered data: the scheduler can then restore it after losing every worker that held it.
        with warnings.catch_warnings(action="ignore"):  # Dask warns of any large task
            _shipped[key] = client.compute(dask.delayed(experiment, traverse=False))
    with joblib.parallel_config("dask", client=client, n_jobs=-1):
        yield _shipped[key]
