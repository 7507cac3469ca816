"""Running any scikit-learn estimator on a problem's columns, for the methods that wrap one."""

from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from nanselect.errors import InputError
from nanselect.selectors.options import Tunable
from nanselect.stats.scaling import Scaling


class Wrapper(Tunable):
    """A selector that consults an `estimator`. Being a classifier or a regressor, that also settles the task."""

    estimator: Any = None

    def _task(self) -> str:
        if self.task != "auto" or self.estimator is None:
            return self.task
        estimator = seeded(self.estimator, 0)
        return "classification" if is_classifier(estimator) else "regression" if is_regressor(estimator) else "auto"


def seeded(estimator: Any, seed: int) -> Any:
    """An unfitted copy in which no `random_state` is left to the global generator."""
    if not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")) or isinstance(estimator, type):
        raise InputError(f"estimator must be a scikit-learn estimator, not {estimator!r}.")
    unset = [name for name, value in estimator.get_params().items() if name.endswith("random_state") and value is None]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed))


def steps_of(estimator: Any) -> list[Any]:
    if not isinstance(estimator, Pipeline):
        return [estimator]
    return [inner for _, step in estimator.steps if step not in (None, "passthrough") for inner in steps_of(step)]


def takes_gaps(estimator: Any) -> bool:
    for step in steps_of(estimator):
        if type(step).__name__.endswith("Imputer"):
            return True
        if not get_tags(step).input_tags.allow_nan:
            return False
    return True


def takes_weights(estimator: Any) -> bool:
    return has_fit_parameter(steps_of(estimator)[-1], "sample_weight")


def fill_gaps(train: np.ndarray, weights: np.ndarray | None, *others: np.ndarray) -> list[np.ndarray]:
    """`train` and `others`, with their gaps at the means of `train`."""
    parts = [train, *others]
    if not any(np.isnan(part).any() for part in parts):
        return parts
    means = Scaling.standard(train, weights).offset.astype(train.dtype)
    return [np.where(np.isnan(part), means, part) for part in parts]


def fit_copy(estimator: Any, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> Any:
    """A fitted copy. The weights go to its last step, if that takes them."""
    if weights is None or not takes_weights(estimator):
        return clone(estimator).fit(X, y)
    route, last = "", estimator
    while isinstance(last, Pipeline):
        route, last = f"{route}{last.steps[-1][0]}__", last[-1]
    return clone(estimator).fit(X, y, **{f"{route}sample_weight": weights})
