from kedro.pipeline import Node, Pipeline

from nanselect.pipelines.preprocessing.nodes import fit_scaling, make_folds
from nanselect.study.settings import Settings


def create_pipeline(_: Settings) -> Pipeline:
    settings = "params:stages.preprocessing"
    return Pipeline(
        [
            Node(make_folds, ["table", settings], "folds", name="make_folds"),
            Node(fit_scaling, ["table", "masks", "folds", settings], "fold_statistics", name="fit_scaling"),
        ]
    )
