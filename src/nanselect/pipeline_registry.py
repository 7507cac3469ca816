"""The project's pipelines: every folder in `pipelines`, and the modules named in `extra_pipelines`."""

from kedro.framework import project
from kedro.pipeline import Pipeline

from nanselect.errors import InputError
from nanselect.plugins import import_plugin
from nanselect.workflow.dag import current_config

# A bare run does these only if `runs` asks for them. It does all the others, a team's own included, apart from apply.
BY_RUN = {
    "main": ("selection", "evaluation", "reporting"),
    "sensitivity": ("sensitivity",),
    "imputation": ("imputation",),
}


def register_pipelines() -> dict[str, Pipeline]:
    config = current_config()
    project.pipelines.set_requested(None)  # find them all, whichever were asked for: typos are told by what nodes read
    pipelines = project.find_pipelines(raise_errors=True)
    for module in config.project.extra_pipelines:
        name = module.rpartition(".")[2]
        if name in pipelines:
            raise InputError(f"There is already a pipeline called {name!r}. Rename the module {module}.")
        pipelines[name] = import_plugin(f"{module}.create_pipeline")()
    if config.comparison is None:
        del pipelines["comparison"]
    runs = {run for study in config.studies for run in study.replication.runs}
    unasked = {"apply", *(name for run, names in BY_RUN.items() if run not in runs for name in names)}
    pipelines["__default__"] = sum((each for name, each in pipelines.items() if name not in unasked), Pipeline([]))
    return pipelines
