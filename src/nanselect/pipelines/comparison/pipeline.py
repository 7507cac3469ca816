from kedro.pipeline import Node, Pipeline

from nanselect.pipelines.comparison.nodes import collect_outcome, comparing
from nanselect.pipelines.selection.pipeline import rankings_of
from nanselect.workflow.study import Study


def create_pipeline(kind: str, studies: list[Study]) -> Pipeline:
    outcomes = {str(study.name): f"{study.name}_outcome" for study in studies}
    page = Node(comparing(kind), outcomes, ["comparison", "comparison_report"], name="compare_tables")
    return Pipeline([*(_collect(study, outcomes[str(study.name)]) for study in studies), page])


def _collect(study: Study, outcome: str) -> Pipeline:
    by_run = {
        "main": ["table", "predictions", *rankings_of(study.settings)],
        "sensitivity": ["shapes"],
        "imputation": ["imputer_errors"],
    }
    inputs = {name: name for run in study.settings.runs for name in by_run[run]}
    node = Node(collect_outcome, inputs | {"settings": "params:stages.missingness"}, outcome, name="collect_outcome")
    return Pipeline([node], namespace=study.name, outputs=outcome)
