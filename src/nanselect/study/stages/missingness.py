"""Choose the cells to remove at each missing rate."""

from nanselect.evaluation.study_table import StudyTable
from nanselect.missingness.masks import Masks
from nanselect.missingness.simulation import make_masks
from nanselect.study.settings import Missingness


def simulate_gaps(table: StudyTable, settings: Missingness) -> Masks:
    return make_masks(table.features, settings.missing_rates, settings.mechanisms, settings.seed, table.adjusting)
