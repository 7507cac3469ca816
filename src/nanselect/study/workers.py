"""Runs a node's fits in parallel, here or on a Dask cluster, through the cache."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import joblib
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from nanselect.evaluation.experiment import Experiment, Failure
from nanselect.study import cluster
from nanselect.study.cache import FitCache
from nanselect.study.settings import Work
from nanselect.study.storage import code_version
from nanselect.study.worker_process import start_worker


@dataclass(frozen=True)
class Workers:
    """The `Runner` that pipelines use. Every fit gets one thread, so `n_jobs` changes no result."""

    execution: Work

    def __call__(self, function: Callable[..., Any], experiment: Experiment, jobs: Sequence[tuple], label: str) -> list:
        start, cache = time.perf_counter(), FitCache(Path(self.execution.out), self.execution.cache_mb)
        label = f"{self.execution.table}: {label}" if self.execution.table else label
        context = (code_version(), function.__qualname__, experiment.fingerprint)
        keys = [joblib.hash((context, _by_value(job))) for job in jobs]
        results = [cache.get(key) for key in keys]
        todo = [place for place, result in enumerate(results) if result is None]
        if todo:
            finished = self._run(experiment, [partial(_attempt, place, function, jobs[place]) for place in todo])
            for place, result in tqdm(finished, label, len(todo), leave=False, disable=None):
                results[place] = result
                if not _failed(result):
                    cache.put(keys[place], result)
        cached = f", {len(jobs) - len(todo)} from the cache" if len(todo) < len(jobs) else ""
        print(f"{label}: {len(jobs)} jobs{cached}, {time.perf_counter() - start:.1f} s", file=sys.stderr)
        return results

    def _run(self, experiment: Experiment, tasks: list[Callable[[Experiment], Any]]) -> Iterator[Any]:
        if self.execution.scheduler:
            yield from cluster.run_tasks(self.execution.scheduler, experiment, tasks)
            return
        start = {"initializer": start_worker, "initargs": (os.getpid(),)}
        with threadpool_limits(1), joblib.parallel_config("loky", inner_max_num_threads=1, **start):
            parallel = joblib.Parallel(self.execution.n_jobs, return_as="generator_unordered", pre_dispatch="3*n_jobs")
            yield from parallel(joblib.delayed(task)(experiment) for task in tasks)


def _attempt(place: int, function: Callable[..., Any], job: tuple, experiment: Experiment) -> tuple[int, Any]:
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
