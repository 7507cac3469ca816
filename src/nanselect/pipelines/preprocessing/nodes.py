from nanselect.preprocessing.design import FoldStatistics, StudyFold, fit_statistics, split_study
from nanselect.preprocessing.masks import Masks
from nanselect.preprocessing.study_table import StudyTable
from nanselect.workflow.parameters import Preprocessing


def make_folds(table: StudyTable, settings: Preprocessing) -> list[StudyFold]:
    return split_study(table, settings.folds, settings.model_rows, settings.seed)


def fit_scaling(table: StudyTable, masks: Masks, folds: list[StudyFold], settings: Preprocessing) -> FoldStatistics:
    return fit_statistics(table, masks, folds, settings.scaling)
