"""Selectors by the names used in `conf/`."""

from importlib import import_module
from inspect import signature
from typing import TYPE_CHECKING, Any

from nanselect.errors import unknown

if TYPE_CHECKING:
    from nanselect.selectors.base import Selector

# Paths below nanselect.selectors, so that a method's libraries load only when it is asked for.
SELECTORS = {
    "nnfs": "neural.nnfs.NNFSSelector",
    "nnfs_autoencoder": "neural.nnfs.NNFSAutoencoderSelector",
    "nnfs_paper": "neural.paper.PaperNNFSSelector",
    "nnfs_paper_autoencoder": "neural.paper.PaperAutoencoderSelector",
    "anova": "filters.linear.AnovaSelector",
    "chi2": "filters.linear.Chi2Selector",
    "fisher": "filters.linear.FisherSelector",
    "pearson": "filters.linear.PearsonSelector",
    "variance": "filters.linear.VarianceSelector",
    "mutual_info": "filters.binned.MutualInfoSelector",
    "information_gain": "filters.binned.InformationGainSelector",
    "gini": "filters.binned.GiniSelector",
    "entropy": "filters.binned.EntropySelector",
    "relieff": "filters.neighbours.ReliefFSelector",
    "laplacian": "filters.neighbours.LaplacianSelector",
    "mrmr": "information.greedy.MRMRSelector",
    "jmi": "information.greedy.JMISelector",
    "cmim": "information.greedy.CMIMSelector",
    "info_supervised": "information.above_noise.SupervisedInfoSelector",
    "info_semisupervised": "information.above_noise.SemisupervisedInfoSelector",
    "info_merged": "information.above_noise.MergedInfoSelector",
    "lasso": "embedded.penalised.LassoSelector",
    "elastic_net": "embedded.penalised.ElasticNetSelector",
    "scad": "embedded.penalised.SCADSelector",
    "decision_tree": "embedded.trees.DecisionTreeSelector",
    "random_forest": "embedded.trees.RandomForestSelector",
    "xgboost": "embedded.trees.XGBoostSelector",
    "rfe": "embedded.rfe.RFESelector",
    "one_pass": "search.ranked.OnePassSelector",
    "growing": "search.ranked.GrowingSelector",
    "pruning": "search.ranked.PruningSelector",
    "forward": "search.sequential.ForwardSelector",
    "backward": "search.sequential.BackwardSelector",
    "floating_forward": "search.sequential.FloatingForwardSelector",
    "floating_backward": "search.sequential.FloatingBackwardSelector",
    "stepwise": "search.sequential.StepwiseSelector",
    "add_remove": "search.sequential.AddRemoveSelector",
    "exhaustive": "search.exhaustive.ExhaustiveSelector",
    "genetic": "search.population.GeneticSelector",
    "pso": "search.population.SwarmSelector",
    "bagged": "bagged.BaggedSelector",
    "imputed": "imputed.ImputedSelector",
}


def selector_class(name: str) -> "type[Selector]":
    if name not in SELECTORS:
        raise unknown("selector", name, SELECTORS)
    module, _, attribute = SELECTORS[name].rpartition(".")
    return getattr(import_module(f"nanselect.selectors.{module}"), attribute)


def make_selector(name: str, **options: Any) -> "Selector":
    """An unfitted selector, such as `make_selector("anova", k=20)`. `options` go to its constructor."""
    method = selector_class(name)
    accepted = signature(method).parameters
    for option in options:
        if option not in accepted:
            raise unknown(f"option of {name}", option, accepted)
    return method(**options)
