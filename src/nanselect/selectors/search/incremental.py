"""Models that predict a whole batch of subsets on one fold, without a fit for each."""

from functools import cached_property
from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

NEIGHBOURS_HELD = (5, 10, 25)  # the kernels are compiled anew for each, so other counts round up to one of these
LARGEST = 1e140  # the kernels count on squared distances staying finite
# With fewer than these, measuring every distance afresh is quicker than dismissing rows on a floor.
FEWEST_IN_STEP = 14  # subsets and the floor's columns together
FEWEST_IN_FLOOR = 2  # columns


class Neighbours:
    """Euclidean nearest neighbours with equal votes. It predicts class shares, or the mean target."""

    def __init__(
        self, model: Any, train: np.ndarray, y: np.ndarray, weights: np.ndarray | None, test: np.ndarray, n_classes: int
    ) -> None:
        self.train, self.test = (np.clip(part.T, -LARGEST, LARGEST, order="C") for part in (train, test))
        self.n_neighbours = model.n_neighbors
        self.n_slots = max(n_classes, 1)
        self.places = (0,) * next(held for held in NEIGHBOURS_HELD if held >= self.n_neighbours)
        self.slots = y if n_classes else np.zeros(len(y), dtype=int)
        self.amounts = np.ones(len(y)) if n_classes else y

    def predict(self, columns: np.ndarray, members: np.ndarray) -> np.ndarray:
        """Outputs by (subset, held-out row, output). `members` marks each subset's share of `columns`."""
        from nanselect.selectors.search import neighbour_kernel as kernel

        used = members.any(axis=0)
        columns = columns[used]
        members = members[:, used]
        in_all = members.all(axis=0)
        shared = columns[in_all]
        varied = columns[~in_all]
        marks = members[:, ~in_all]
        adding, dropping = ((marks.sum(axis=1) == count).all() for count in (1, len(varied) - 1))
        summed = shared if adding else np.r_[shared, varied]
        floor_pays = len(summed) >= FEWEST_IN_FLOOR and len(members) + len(summed) >= FEWEST_IN_STEP
        if len(varied) and (adding or dropping) and floor_pays:
            own = varied[(marks if adding else ~marks).argmax(axis=1)]
            own = np.r_[own, own[-1].repeat(-len(own) % kernel.LANES)]
            rough = tuple(part[summed] for part in self._rough)
            n_droppable = len(summed) - len(shared)
            found = kernel.nearest_in_step(self._by_row(summed), rough, self._by_row(own), n_droppable, self.places)
        else:
            order, sizes, reused = reuse_plan(members)
            reused = np.minimum(reused, np.roll(sizes, 1) - 1)  # a subset's last column is not left on the stack
            order, sizes, reused = (part.astype(np.uint64) for part in (order, sizes, reused))
            found = kernel.nearest_in_any(self.train[columns], self.test[columns], order, sizes, reused, self.places)
        return kernel.tally(found, self.n_neighbours, self.slots, self.amounts, self.n_slots, len(members))

    @cached_property
    def _rough(self) -> list[np.ndarray]:
        from nanselect.selectors.search.distance_floor import roughly

        return [roughly(part, self.train[:, 0]) for part in (self.train, self.test)]

    def _by_row(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.train[columns].T.copy(), self.test[columns].T.copy()


class LeastSquares:
    """Linear or ridge regression, on the target or on an indicator of each class."""

    def __init__(
        self, model: Any, train: np.ndarray, y: np.ndarray, weights: np.ndarray | None, test: np.ndarray, n_classes: int
    ) -> None:
        weights = np.ones(len(y)) if weights is None else weights
        targets = np.eye(n_classes)[y] if n_classes else y[:, None]
        train, test = train - train[0], test - train[0]  # so that a constant column becomes exactly 0
        centre, self.intercept = (weights @ values / weights.sum() for values in (train, targets))
        train = train - centre
        test = test - centre
        targets = targets - self.intercept
        weighted = train.T * weights
        self.gram = weighted @ train + getattr(model, "alpha", 0) * np.eye(train.shape[1])
        self.products = weighted @ targets
        self.test = np.ascontiguousarray(test.T)

    def predict(self, columns: np.ndarray, members: np.ndarray) -> np.ndarray:
        """Outputs by (subset, held-out row, output), with NaN for a subset that must be refitted."""
        from nanselect.selectors.search.linear_kernel import predictions

        order, sizes, reused = reuse_plan(members)
        centred = predictions(self.gram, self.products, self.test, columns[order], sizes, reused)
        return (centred + self.intercept[:, None]).transpose(0, 2, 1)


def reuse_plan(members: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An order for each subset's columns, their number, and how many of them also lead the subset before.

    A column goes first if a longer run of neighbouring subsets has it. One more column then costs a subset one step,
    and one fewer costs it about log2(subsets) steps.
    """
    depth = members.astype(np.int8)
    common = members
    run = 1
    while len(common) > 1:
        common = common[::2] & common[np.minimum(np.arange(1, len(common) + 1, 2), len(common) - 1)]
        run = 2 * run
        depth += np.repeat(common, run, axis=0)[: len(members)]
    order = np.argsort(-depth, axis=1, kind="stable")
    sizes = members.sum(axis=1)
    agreed = np.logical_and.accumulate(order[1:] == order[:-1], axis=1).sum(axis=1)
    return order, sizes, np.r_[0, np.minimum(agreed, np.minimum(sizes[1:], sizes[:-1]))]


def incremental_form(steps: list[Any], fewest_rows: int) -> type[Neighbours | LeastSquares] | None:
    """The class that predicts just as these pipeline steps would, if there is one."""
    *preparation, model = steps
    if not all(map(_treats_columns_apart, preparation)):
        return None
    if type(model) in (KNeighborsClassifier, KNeighborsRegressor):
        euclidean = model.metric in ("euclidean", "l2") or (model.metric == "minkowski" and model.p == 2)
        plain = euclidean and model.weights == "uniform" and not model.metric_params
        return Neighbours if plain and 0 < model.n_neighbors <= min(NEIGHBOURS_HELD[-1], fewest_rows) else None
    if type(model) in (LinearRegression, Ridge, RidgeClassifier):
        exact = getattr(model, "solver", "auto") in ("auto", "cholesky", "svd") and not model.positive
        plain = getattr(model, "class_weight", None) is None and np.isscalar(getattr(model, "alpha", 0))
        return LeastSquares if exact and plain and model.fit_intercept else None
    return None


def _treats_columns_apart(step: Any) -> bool:
    """Such a step can be fitted on all columns at once, in place of once per subset."""
    if type(step) is SimpleImputer:
        return not step.add_indicator
    return type(step) in (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler)
