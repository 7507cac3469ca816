"""Models by the names used in `conf/`."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

    from nanselect.models.split import Split

# Paths below nanselect.models, so that a model's libraries load only when it is asked for.
MODELS = {
    "logistic_regression": "standard.linear",
    "neural_network": "network.neural_network",
    "random_forest": "forest.random_forest",
    "svm": "standard.svm",
    "xgboost": "standard.xgboost",
    "naive_bayes": "standard.naive_bayes",
    "adaboost": "standard.adaboost",
}
DEFAULT_MODELS = ["logistic_regression", "neural_network", "random_forest", "svm", "xgboost"]
CLASSES_ONLY = ("naive_bayes", "adaboost")
RECONSTRUCTION = "linear_reconstruction"  # the one model of a study without a target


def model_function(name: str) -> "Callable[[Split], np.ndarray]":
    module, _, attribute = MODELS[name].rpartition(".")
    return getattr(import_module(f"nanselect.models.{module}"), attribute)


def display_name(name: str, task: str) -> str:
    return "ridge_regression" if (name, task) == ("logistic_regression", "regression") else name
