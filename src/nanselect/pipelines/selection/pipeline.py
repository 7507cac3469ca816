from functools import partial, update_wrapper

from kedro.pipeline import Node, Pipeline

from nanselect.study.stages.selection import rank_columns
from nanselect.workflow.dag import for_each_study
from nanselect.workflow.study import ProjectStudy

INPUTS = ["table", "masks", "folds", "params:stages.missingness", "params:stages.selection", "params:stages.execution"]


def create_pipeline() -> Pipeline:
    return for_each_study(study_pipeline, run="main")


def study_pipeline(study: ProjectStudy) -> Pipeline:
    return Pipeline(_ranking_node(label) for label in study.settings.selectors or [])


def rankings_of(study: ProjectStudy) -> list[str]:
    return [f"{label}_rankings" for label in study.settings.selectors or []]


def _ranking_node(label: str) -> Node:
    rank = update_wrapper(partial(rank_columns, label=label), rank_columns)
    return Node(rank, INPUTS, f"{label}_rankings", name="rank_columns", namespace=label)
