import pandas as pd

from nanselect.evaluation.experiment import Experiment
from nanselect.evaluation.imputer_errors import check_imputers
from nanselect.preprocessing.design import StudyFold
from nanselect.preprocessing.masks import Masks
from nanselect.preprocessing.study_table import StudyTable
from nanselect.workflow.parameters import Missingness, Work
from nanselect.workflow.workers import Workers


def measure_imputers(
    table: StudyTable, masks: Masks, folds: list[StudyFold], settings: Missingness, execution: Work
) -> pd.DataFrame:
    return check_imputers(Experiment(table, masks, folds, settings.seed), Workers(execution))
