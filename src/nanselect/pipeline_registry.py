"""The project's pipelines, shaped by the tables and selectors in the parameters."""

from types import ModuleType

from kedro.framework.project import settings
from kedro.pipeline import Pipeline

from nanselect.pipelines import (
    apply,
    comparison,
    evaluation,
    imputation,
    ingestion,
    missingness,
    preprocessing,
    reporting,
    selection,
    sensitivity,
)
from nanselect.workflow.config import StudyConfigLoader
from nanselect.workflow.study import Study

PREPARATION = (ingestion, missingness, preprocessing)
RUNS = {
    "main": (*PREPARATION, selection, evaluation, reporting),
    "sensitivity": (*PREPARATION, sensitivity),
    "imputation": (*PREPARATION, imputation),
}


def register_pipelines() -> dict[str, Pipeline]:
    # Commands such as `kedro registry list` make no session, and so no loader.
    if (loader := StudyConfigLoader.latest) is None:
        loader = StudyConfigLoader(settings.CONF_SOURCE, **settings.CONFIG_LOADER_ARGS)
    studies = loader.studies
    asking = {run: [study for study in studies if run in study.settings.runs] for run in RUNS}
    pipelines = {
        stage.__name__.rpartition(".")[2]: _build(asking["main"] or studies, stage) for stage in (*RUNS["main"], apply)
    }
    pipelines |= {run: _build(asking[run] or studies, *RUNS[run]) for run in ("sensitivity", "imputation")}
    everything = [_build(asking[run], *stages) for run, stages in RUNS.items()]
    if loader.comparison is not None:
        pipelines["comparison"] = comparison.create_pipeline(loader.comparison, studies)
        everything.append(pipelines["comparison"])
    return {"__default__": sum(everything, Pipeline([])), **pipelines}


def _build(studies: list[Study], *stages: ModuleType) -> Pipeline:
    return Pipeline(
        [Pipeline(stage.create_pipeline(study.settings), namespace=study.name) for study in studies for stage in stages]
    )
