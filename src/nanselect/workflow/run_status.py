"""The record of the last run, which kedro-viz shows in its Workflow tab."""

from pathlib import Path
from typing import Any

from kedro.framework.hooks import hook_impl
from kedro.pipeline import Pipeline
from kedro.utils import find_kedro_project
from kedro_viz.integrations.kedro.run_hooks import PipelineRunStatusHook

from nanselect.workflow.locations import CONF


class RunStatusHook(PipelineRunStatusHook):
    """kedro-viz's own hook, for whole runs in a checkout only: it writes in whichever project the user is in."""

    @hook_impl
    def before_pipeline_run(self, run_params: dict[str, Any], pipeline: Pipeline) -> None:
        self._events: list[dict[str, Any]] = []  # it would otherwise add to those of an earlier run in this process
        self._should_collect_events = False
        if find_kedro_project(Path.cwd()) == CONF.parent and not run_params["pipeline_names"]:
            is_default_runner = run_params["runner"] == "None"  # it does not know Kedro's word for that
            super().before_pipeline_run(run_params | {"runner": None} if is_default_runner else run_params, pipeline)
