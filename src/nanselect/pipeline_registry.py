"""The project's pipelines, shaped by the tables and selectors in the parameters."""

from collections.abc import Callable

from kedro.framework.project import settings
from kedro.pipeline import Pipeline

from nanselect.pipelines import apply, evaluation, ingestion, missingness, preprocessing, reporting, selection
from nanselect.workflow.config import StudyConfigLoader
from nanselect.workflow.parameters import Settings

MAIN_JOB = {
    "ingestion": ingestion,
    "missingness": missingness,
    "preprocessing": preprocessing,
    "selection": selection,
    "evaluation": evaluation,
    "reporting": reporting,
}


def register_pipelines() -> dict[str, Pipeline]:
    # Commands such as `kedro registry list` make no session, and so no loader.
    loader = StudyConfigLoader.latest or StudyConfigLoader(settings.CONF_SOURCE, **settings.CONFIG_LOADER_ARGS)

    def for_each_table(create: Callable[[Settings], Pipeline]) -> Pipeline:
        return Pipeline([Pipeline(create(study.settings), namespace=study.name) for study in loader.studies])

    stages = {name: for_each_table(stage.create_pipeline) for name, stage in MAIN_JOB.items()}
    return {"__default__": Pipeline(stages.values()), **stages, "apply": for_each_table(apply.create_pipeline)}
