"""Rankings by what each column's splits gain in trees."""

from abc import abstractmethod
from typing import Any

from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from nanselect.selectors.embedded.inputs import Inputs
from nanselect.selectors.options import Tunable, whole_number
from nanselect.selectors.problem import Problem, Ranking

MAX_ROWS_PER_TREE = 20_000


class TreeSelector(Tunable):
    """Fits the model that `_model` gives. It takes gaps as they are, so a column whose absence predicts is found."""

    @abstractmethod
    def _model(self, problem: Problem) -> Any:
        """An unfitted estimator that will have `feature_importances_`."""

    def _rank(self, problem: Problem) -> Ranking:
        inputs = Inputs.of(problem, standardise=True)  # trees work in float32, where a large offset would hide all
        y = problem.y if problem.n_classes else (problem.y - problem.y.mean()) / (problem.y.std() or 1)
        weights = None if problem.weights is None else problem.repeats
        model = self._model(problem).fit(inputs.values, y, sample_weight=weights)
        return inputs.ranking(inputs.by_column(model.feature_importances_))


class DecisionTreeSelector(TreeSelector):
    """The fall in impurity from each column's splits in one decision tree, which takes gaps as they are.

    >>> from sklearn.datasets import load_iris
    >>> DecisionTreeSelector(k=2, random_state=0).fit(*load_iris(return_X_y=True)).get_support(indices=True)
    array([2, 3])
    """

    max_depth: int | None = None

    def _model(self, problem: Problem) -> Any:
        depth = None if self.max_depth is None else whole_number("max_depth", self.max_depth)
        tree = DecisionTreeClassifier if problem.n_classes else DecisionTreeRegressor
        return tree(max_depth=depth, random_state=problem.seed)


class RandomForestSelector(TreeSelector):
    """The mean fall in impurity from each column's splits in a random forest, which takes gaps as they are.

    >>> from sklearn.datasets import load_iris
    >>> RandomForestSelector(k=2, random_state=0).fit(*load_iris(return_X_y=True)).get_support(indices=True)
    array([2, 3])
    """

    n_estimators: int = 100
    n_jobs: int | None = None

    def _model(self, problem: Problem) -> Any:
        return forest(problem, whole_number("n_estimators", self.n_estimators), self.n_jobs)


class XGBoostSelector(TreeSelector):
    """The total gain of each column's splits in gradient-boosted trees, which take gaps as they are.

    >>> from sklearn.datasets import load_iris
    >>> XGBoostSelector(k=2, random_state=0).fit(*load_iris(return_X_y=True)).get_support(indices=True)
    array([2, 3])
    """

    n_estimators: int = 100
    n_jobs: int | None = None

    def _model(self, problem: Problem) -> Any:
        from xgboost import XGBClassifier, XGBRegressor

        return (XGBClassifier if problem.n_classes else XGBRegressor)(
            n_estimators=whole_number("n_estimators", self.n_estimators),
            importance_type="total_gain",
            max_bin=64,  # a quarter of the default's time and memory on a wide table
            n_jobs=self.n_jobs or 1,
            random_state=problem.seed,
        )


def forest(problem: Problem, n_estimators: int, n_jobs: int | None) -> Any:
    """A forest that tries the square root of the columns at each split, or for a numeric target a third."""
    options = {"n_jobs": n_jobs, "random_state": problem.seed}
    if len(problem.y) > MAX_ROWS_PER_TREE:
        options["max_samples"] = MAX_ROWS_PER_TREE
    if problem.n_classes:
        return RandomForestClassifier(n_estimators, **options)
    return RandomForestRegressor(n_estimators, max_features=1 / 3, min_samples_leaf=5, **options)
