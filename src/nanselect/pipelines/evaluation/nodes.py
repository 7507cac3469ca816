from nanselect.evaluation.evidence import Evidence, gather_evidence
from nanselect.evaluation.experiment import Experiment
from nanselect.evaluation.headline import Headline, Resampling, find_headline
from nanselect.evaluation.metrics import Metric
from nanselect.evaluation.predictions import Predictions, predict_study
from nanselect.evaluation.rankings import Rankings, subset_sizes
from nanselect.preprocessing.design import FoldStatistics, StudyFold
from nanselect.preprocessing.masks import Masks
from nanselect.preprocessing.study_table import StudyTable
from nanselect.workflow.parameters import Evaluation, Execution
from nanselect.workflow.workers import Workers


def predict_held_out(
    table: StudyTable,
    masks: Masks,
    folds: list[StudyFold],
    statistics: FoldStatistics,
    settings: Evaluation,
    execution: Execution,
    *rankings: Rankings,
) -> Predictions:
    experiment = Experiment(table, masks, folds, settings.seed)
    sizes, metric = subset_sizes(table, settings.k, settings.sizes), Metric.for_table(table, settings.metric)
    return predict_study(experiment, statistics, rankings, sizes, settings.classifiers, metric, Workers(execution))


def pick_winner(table: StudyTable, predictions: Predictions, settings: Evaluation) -> Headline:
    resampling = Resampling.of(predictions.rows, table.groups, table.time, settings.seed)
    return find_headline(predictions, settings.k and min(settings.k, table.n_columns), resampling)


def explain_choice(
    table: StudyTable,
    masks: Masks,
    folds: list[StudyFold],
    headline: Headline,
    settings: Evaluation,
    execution: Execution,
    *rankings: Rankings,
) -> Evidence:
    return gather_evidence(Experiment(table, masks, folds, settings.seed), rankings, headline, Workers(execution))
