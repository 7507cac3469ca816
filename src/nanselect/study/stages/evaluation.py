"""Score the subsets on held-out rows, pick a winner and gather the evidence."""

from nanselect.evaluation.design import FoldStatistics, StudyFold
from nanselect.evaluation.evidence import Evidence, gather_evidence
from nanselect.evaluation.experiment import Experiment
from nanselect.evaluation.headline import Headline, Resampling, find_headline
from nanselect.evaluation.metrics import Metric
from nanselect.evaluation.predictions import Grid, Predictions, predict_study
from nanselect.evaluation.rankings import Rankings, subset_sizes
from nanselect.evaluation.study_table import StudyTable
from nanselect.missingness.masks import Masks
from nanselect.missingness.simulation import scenarios_for
from nanselect.study.settings import Evaluation, Missingness, Work
from nanselect.study.workers import Workers


def plan_grid(table: StudyTable, gaps: Missingness, settings: Evaluation) -> Grid:
    """It needs only the table, so it runs, and refuses a bad grid, before any selector is fitted."""
    sizes = subset_sizes(table, settings.k, settings.sizes)
    metric = Metric.for_table(table, settings.metric)
    grid = Grid(sizes, settings.classifiers, metric, settings.references, settings.training_scores)
    n_scenarios = 1 + len(scenarios_for(table.features, gaps.missing_rates, gaps.mechanisms))
    grid.check(table, len(settings.selectors or []), n_scenarios)
    return grid


def predict_held_out(
    table: StudyTable,
    masks: Masks,
    folds: list[StudyFold],
    statistics: FoldStatistics,
    grid: Grid,
    settings: Evaluation,
    execution: Work,
    *rankings: Rankings,
) -> Predictions:
    experiment = Experiment(table, masks, folds, settings.seed)
    return predict_study(experiment, statistics, rankings, grid, Workers(execution))


def pick_winner(table: StudyTable, predictions: Predictions, settings: Evaluation) -> Headline:
    resampling = Resampling.of(predictions.rows, table.groups, table.time, settings.seed)
    n_candidates = table.n_columns - len(table.adjusting)
    return find_headline(predictions, settings.k and min(settings.k, n_candidates), resampling)


def explain_choice(
    table: StudyTable,
    masks: Masks,
    folds: list[StudyFold],
    headline: Headline,
    settings: Evaluation,
    execution: Work,
    *rankings: Rankings,
) -> Evidence:
    return gather_evidence(Experiment(table, masks, folds, settings.seed), rankings, headline, Workers(execution))
