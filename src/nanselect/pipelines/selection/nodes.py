from collections.abc import Callable

from nanselect.evaluation.experiment import Experiment
from nanselect.evaluation.rankings import Method, Rankings, rank_study, subset_sizes
from nanselect.preprocessing.design import StudyFold
from nanselect.preprocessing.masks import Masks
from nanselect.preprocessing.study_table import StudyTable
from nanselect.workflow.parameters import Selection, Work
from nanselect.workflow.workers import Workers


def ranking_with(label: str) -> Callable[..., Rankings]:
    def rank_columns(
        table: StudyTable, masks: Masks, folds: list[StudyFold], settings: Selection, execution: Work
    ) -> Rankings:
        name, options = settings.method_of(label)
        method = Method(name, max(subset_sizes(table, settings.k, settings.sizes)), options)
        return rank_study(Experiment(table, masks, folds, settings.seed), label, method, Workers(execution))

    return rank_columns
