from kedro.pipeline import Node, Pipeline

from nanselect.study.stages.missingness import simulate_gaps
from nanselect.workflow.dag import for_each_study
from nanselect.workflow.study import ProjectStudy


def create_pipeline() -> Pipeline:
    return for_each_study(study_pipeline)


def study_pipeline(_: ProjectStudy) -> Pipeline:
    return Pipeline([Node(simulate_gaps, ["table", "params:stages.missingness"], "masks", name="simulate_gaps")])
