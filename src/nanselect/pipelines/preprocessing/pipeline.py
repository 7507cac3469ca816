from kedro.pipeline import Node, Pipeline

from nanselect.pipelines.ingestion import pipeline as ingestion
from nanselect.pipelines.missingness import pipeline as missingness
from nanselect.study.stages.preprocessing import fit_scaling, make_folds
from nanselect.workflow.dag import for_each_study
from nanselect.workflow.study import ProjectStudy


def create_pipeline() -> Pipeline:
    return for_each_study(study_pipeline)


def study_pipeline(_: ProjectStudy) -> Pipeline:
    settings = "params:stages.preprocessing"
    return Pipeline(
        [
            Node(make_folds, ["table", settings], "folds", name="make_folds"),
            Node(fit_scaling, ["table", "masks", "folds", settings], "fold_statistics", name="fit_scaling"),
        ]
    )


def up_to_preprocessing(study: ProjectStudy) -> Pipeline:
    return ingestion.study_pipeline(study) + missingness.study_pipeline(study) + study_pipeline(study)
