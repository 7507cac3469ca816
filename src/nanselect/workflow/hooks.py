"""What happens around a run: locking its folders, publishing its results and printing the answer."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from kedro.framework.hooks import hook_impl
from kedro.io import CatalogProtocol
from kedro.pipeline import Pipeline

from nanselect.errors import InputError
from nanselect.study import cluster
from nanselect.study.cache import FitCache
from nanselect.workflow.console import print_comparison, print_outcome
from nanselect.workflow.datasets import ResultDataset
from nanselect.workflow.study import Study


class PartialFailure(Exception):
    """Some fits failed. The results of the others have been published."""


class RunHooks:
    def __init__(self) -> None:
        self._locks = ExitStack()
        self._studies: list[Study] = []
        self._comparison_folder: Path | None = None

    @hook_impl
    def after_context_created(self, context: Any) -> None:
        self._studies, self._comparison_folder = context.config_loader.studies, context.config_loader.comparison_folder

    @hook_impl
    def before_pipeline_run(self, pipeline: Pipeline) -> None:
        applying = any("apply" in node.tags for node in pipeline.nodes)
        for study in self._studies:
            if study.selection_file is not None and not applying:
                raise InputError("selection= is for the apply pipeline: add --pipelines apply.")
            if applying and study.given.input is None:
                raise InputError("The apply pipeline needs input=FILE: the new table to cut down.")
            if study.settings.scheduler:
                cluster.connect(study.settings.scheduler)
        for folder in sorted(study.folder for study in self._studies):  # one order, so two runs cannot deadlock
            (folder.parent / ".locks").mkdir(parents=True, exist_ok=True)
            lock = FileLock(folder.parent / ".locks" / folder.name)
            try:
                lock.acquire(timeout=0)
            except Timeout:
                print(f"Waiting for another run in {folder}", file=sys.stderr)
                lock.acquire()
            self._locks.callback(lock.release)

    @hook_impl
    def on_pipeline_error(self, pipeline: Pipeline, catalog: CatalogProtocol) -> None:
        self._finish(pipeline, catalog, publish=False)

    @hook_impl
    def after_pipeline_run(self, pipeline: Pipeline, catalog: CatalogProtocol) -> None:
        with self._locks.pop_all():
            self._finish(pipeline, catalog, publish=True)
            failures = [failure for study in self._studies for failure in print_outcome(study, pipeline, catalog)]
        if self._comparison_folder is not None and "comparison_report" in pipeline.all_outputs():
            print_comparison(self._comparison_folder)
        if failures:
            raise PartialFailure(f"{' '.join(dict.fromkeys(failures))} The other results were kept.")

    def release(self) -> None:
        self._locks.close()

    def _finish(self, pipeline: Pipeline, catalog: CatalogProtocol, publish: bool) -> None:
        for name in sorted(pipeline.all_outputs()):
            if isinstance(dataset := catalog.get(name), ResultDataset):
                dataset.finish(publish)
        for cache in {FitCache(study.out, study.settings.cache_mb) for study in self._studies}:
            cache.trim()
