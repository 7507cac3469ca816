from nanselect.missingness.simulation import make_masks
from nanselect.preprocessing.masks import Masks
from nanselect.preprocessing.study_table import StudyTable
from nanselect.workflow.parameters import Missingness


def simulate_gaps(table: StudyTable, settings: Missingness) -> Masks:
    return make_masks(table.features, settings.missing_rates, settings.mechanisms, settings.seed)
