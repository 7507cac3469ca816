"""Runs a node's fits in parallel, here or on a Dask cluster, through the cache."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from nanselect.evaluation.experiment import Experiment, Failure
from nanselect.workflow import cluster
from nanselect.workflow.cache import FitCache
from nanselect.workflow.parameters import Execution
from nanselect.workflow.storage import code_version


def cache_of(execution: Execution) -> FitCache:
    return FitCache(Path(execution.out) / "cache", execution.cache_mb)


@dataclass(frozen=True)
class Workers:
    """The `Runner` that pipelines use. Every fit gets one thread, so `n_jobs` changes no result."""

    execution: Execution

    def __call__(self, function: Callable[..., Any], experiment: Experiment, jobs: Sequence[tuple], label: str) -> list:
        start, cache = time.perf_counter(), cache_of(self.execution)
        context = (code_version(), function.__qualname__, experiment.fingerprint)
        keys = [joblib.hash((context, _by_value(job))) for job in jobs]
        results = [cache.get(key) for key in keys]
        todo = [place for place, result in enumerate(results) if result is None]
        if todo:
            with self._backend(experiment) as shared:
                parallel = joblib.Parallel(return_as="generator_unordered", pre_dispatch="3*n_jobs")
                finished = parallel(joblib.delayed(_attempt)(place, function, shared, jobs[place]) for place in todo)
                for place, result in tqdm(finished, label, len(todo), leave=False, disable=None):
                    results[place] = result
                    if not _failed(result):
                        cache.put(keys[place], result)
        cached = f", {len(jobs) - len(todo)} from the cache" if len(todo) < len(jobs) else ""
        print(f"{label}: {len(jobs)} jobs{cached}, {time.perf_counter() - start:.1f} s", file=sys.stderr)
        return results

    @contextmanager
    def _backend(self, experiment: Experiment) -> Iterator[Any]:
        """Set up joblib, and give what a job should be handed in place of the experiment."""
        if self.execution.scheduler:
            with cluster.backend(self.execution.scheduler, experiment) as shipped:
                yield shipped
        else:
            with threadpool_limits(1), local_backend(self.execution):
                yield experiment


def local_backend(execution: Execution) -> joblib.parallel_config:
    return joblib.parallel_config("loky", n_jobs=execution.n_jobs, inner_max_num_threads=1)


def _attempt(place: int, function: Callable[..., Any], experiment: Experiment, job: tuple) -> tuple[int, Any]:
    try:
        return place, function(experiment, *job)
    except Exception as error:
        return place, Failure.of(error)


def _failed(result: Any) -> bool:
    """A failure may be bad luck, such as too little memory, so it is tried again on the next run."""
    return any(isinstance(part, Failure) for part in (result.values() if isinstance(result, dict) else [result]))


def _by_value(job: tuple) -> list[str]:
    """Hashed one by one: a pickle of them all also records which strings happen to be the same object."""
    return [joblib.hash(argument, coerce_mmap=True) for argument in job]
