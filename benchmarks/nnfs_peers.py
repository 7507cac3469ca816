"""Published selectors at their default settings, for `yardstick.py`. Each returns column positions, best first.

A peer that refuses gaps gets standardised columns with gaps at the mean. fastcan, mrmr-selection and lassonet are not
dependencies of nanselect; install them apart from it, since LassoNet's requirements downgrade pandas.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import f_classif, f_regression, mutual_info_classif, mutual_info_regression

from nanselect.stats.scaling import Scaling


@dataclass(frozen=True)
class Training:
    """The rows that a selector may see. A float `y` is a quantity; integers are classes."""

    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None
    sizes: tuple[int, ...]
    seed: int

    @property
    def is_regression(self) -> bool:
        return self.y.dtype.kind == "f"

    def filled(self) -> np.ndarray:
        return Scaling.standard(self.X).apply(self.X)


def best_first(scores: np.ndarray) -> np.ndarray:
    return np.argsort(-np.nan_to_num(scores, nan=-np.inf), kind="stable")


def random(data: Training) -> np.ndarray:
    return np.random.default_rng(data.seed).permutation(data.X.shape[1])


def anova(data: Training) -> np.ndarray:
    return best_first((f_regression if data.is_regression else f_classif)(data.filled(), data.y)[0])


def mutual_info(data: Training) -> np.ndarray:
    estimate = mutual_info_regression if data.is_regression else mutual_info_classif
    return best_first(estimate(data.filled(), data.y, random_state=data.seed))


def _forest_order(X: np.ndarray, data: Training) -> np.ndarray:
    model = RandomForestRegressor if data.is_regression else RandomForestClassifier
    return best_first(model(random_state=data.seed).fit(X, data.y).feature_importances_)


def forest(data: Training) -> np.ndarray:
    return _forest_order(data.filled(), data)


def forest_rfe(data: Training) -> np.ndarray:
    """Recursive elimination that drops 30% of the columns a round, and stops at each size on the way."""
    X, order, left = data.filled(), np.arange(data.X.shape[1]), data.X.shape[1]
    while left > min(data.sizes):
        alive = np.sort(order[:left])
        order[:left] = alive[_forest_order(X[:, alive], data)]
        left = max(int(0.7 * left), *(size for size in data.sizes if size < left))
    return order


def xgboost(data: Training) -> np.ndarray:
    from xgboost import XGBClassifier, XGBRegressor

    model = XGBRegressor if data.is_regression else XGBClassifier
    fitted = model(n_jobs=1, importance_type="total_gain", random_state=data.seed).fit(data.X, data.y)
    return best_first(fitted.feature_importances_)


def fastcan(data: Training) -> np.ndarray:
    from fastcan import FastCan

    target = data.y if data.is_regression else np.eye(data.y.max() + 1)[data.y][:, 1:]
    return FastCan(max(data.sizes), verbose=0).fit(data.filled().astype(float), target).indices_


def mrmr(data: Training) -> np.ndarray:
    from mrmr import mrmr_classif, mrmr_regression

    select = mrmr_regression if data.is_regression else mrmr_classif
    return np.array(select(pd.DataFrame(data.X), pd.Series(data.y), max(data.sizes), n_jobs=1, show_progress=False))


def lassonet(data: Training) -> np.ndarray:
    from lassonet import LassoNetClassifier, LassoNetRegressor

    kind = LassoNetRegressor if data.is_regression else LassoNetClassifier
    model = kind(verbose=0, random_state=data.seed, torch_seed=data.seed)
    model.path(data.filled(), data.y, return_state_dicts=False)
    return best_first(model.feature_importances_.numpy())


PEERS = {p.__name__: p for p in (random, anova, mutual_info, forest, forest_rfe, xgboost, fastcan, mrmr, lassonet)}
