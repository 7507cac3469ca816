import numpy as np
import pytest
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.svm import SVC

from nanselect.models.registry import MODELS, model_function
from nanselect.models.split import Split

N_TRAIN = 600


def make_split(n_classes, n_columns=8):
    if n_classes:
        X, y = make_classification(1600, n_columns, n_informative=5, n_classes=n_classes, random_state=0)
    else:
        X, y = make_friedman1(1600, n_columns, noise=1, random_state=0)
        y = (y - y.mean()) / y.std()
    X = ((X - X.mean(axis=0)) / X.std(axis=0)).astype(np.float32)
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    return Split(X, y[:N_TRAIN], n_classes, np.ones(N_TRAIN), seed=0), y[N_TRAIN:]


def score(split, predicted, truth):
    if not split.n_classes:
        return 1 - np.mean((predicted - truth) ** 2) / truth.var()
    return np.mean((predicted > 0 if split.n_classes == 2 else predicted) == truth)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("model", ["random_forest", "neural_network"])
def test_our_own_models_score_as_scikit_learns_do(model, n_classes):
    split, truth = make_split(n_classes)
    if model == "random_forest":
        peer = RandomForestClassifier() if n_classes else RandomForestRegressor(max_features=1 / 3, min_samples_leaf=3)
    else:
        peer = (MLPClassifier if n_classes else MLPRegressor)(
            hidden_layer_sizes=64, learning_rate_init=0.01, max_iter=60
        )
    values = split.values if model == "random_forest" else split.filled
    expected = peer.set_params(random_state=0).fit(values[:N_TRAIN], split.y).score(values[N_TRAIN:], truth)
    assert score(split, model_function(model)(split), truth) == pytest.approx(expected, abs=0.03)


def test_the_precomputed_kernel_gives_scikit_learns_svm():
    split, _ = make_split(2)
    train, held_out = np.split(split.filled, [N_TRAIN])
    expected = SVC(C=3).fit(train, split.y).decision_function(held_out)
    np.testing.assert_allclose(model_function("svm")(split), expected, atol=0.02)


def test_a_wide_table_gives_the_same_linear_model_in_the_span_of_its_rows():
    split, _ = make_split(2, n_columns=900)
    train, held_out = np.split(np.nan_to_num(split.values), [N_TRAIN])
    expected = LogisticRegression(tol=1e-3).fit(train, split.y).decision_function(held_out)
    assert split.filled.shape[1] <= N_TRAIN
    assert np.corrcoef(model_function("logistic_regression")(split), expected)[0, 1] > 0.999


@pytest.mark.parametrize("model", ["random_forest", "xgboost"])
def test_trees_learn_from_absence(model):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=300)
    values = np.where(y == 1, np.nan, rng.normal(size=300)).astype(np.float32)[:, None]
    assert ((model_function(model)(Split(values, y[:200], 2, np.ones(200), 0)) > 0) == y[200:]).all()


@pytest.mark.parametrize("model", MODELS)
def test_one_held_out_row_does_not_sway_the_prediction_for_another(model):
    split, truth = make_split(2)
    changed = split.values.copy()
    changed[N_TRAIN + 500 :] *= 100
    before, after = (model_function(model)(Split(X, split.y, 2, split.weights, 0)) for X in (split.values, changed))
    np.testing.assert_allclose(before[:500], after[:500], atol=1e-5)
    assert score(split, before, truth) > 0.65
