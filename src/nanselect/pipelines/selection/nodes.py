from collections.abc import Callable

from nanselect.evaluation.design import StudyFold
from nanselect.evaluation.experiment import Experiment
from nanselect.evaluation.rankings import Method, Rankings, rank_study, subset_sizes
from nanselect.evaluation.study_table import StudyTable
from nanselect.missingness.masks import Masks
from nanselect.selectors.registry import selector_class
from nanselect.study.settings import Selection, Work
from nanselect.study.workers import Workers


def ranking_with(label: str) -> Callable[..., Rankings]:
    def rank_columns(
        table: StudyTable, masks: Masks, folds: list[StudyFold], settings: Selection, execution: Work
    ) -> Rankings:
        name, options = settings.method_of(label)
        largest = max(subset_sizes(table, settings.k, settings.sizes))
        # A search's best 50 columns need not hold its best 5, so without a k it finds its own size.
        method = Method(name, "auto" if settings.k is None and selector_class(name).sizes_itself else largest, options)
        return rank_study(Experiment(table, masks, folds, settings.seed), label, method, Workers(execution))

    return rank_columns
