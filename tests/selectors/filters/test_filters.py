import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.spatial.distance import cdist
from sklearn.datasets import load_diabetes, load_wine
from sklearn.feature_selection import chi2, f_classif, f_regression, mutual_info_classif, r_regression
from sklearn.metrics import mutual_info_score
from sklearn.preprocessing import minmax_scale, scale

from nanselect import InputError, make_selector

SUPERVISED = ["anova", "chi2", "fisher", "pearson", "mutual_info", "information_gain", "gini", "relieff"]
UNIVARIATE = [*SUPERVISED[:-1], "variance", "entropy"]
WINE, KINDS = load_wine(return_X_y=True)


def scores(name, X, y=None, sample_weight=None, groups=None, **options):
    return make_selector(name, k=1, **options).fit(X, y, sample_weight=sample_weight, groups=groups).scores_


def with_gaps(X, rate=0.3, seed=0):
    return np.where(np.random.default_rng(seed).random(X.shape) < rate, np.nan, X)


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_linear_filters_equal_scikit_learn(layout):
    rng = np.random.default_rng(0)
    X, y = rng.poisson(2, (2500, 40)).astype(float), rng.integers(6, size=2500)  # several tiles each way
    target = X[:, 0] + rng.normal(size=2500)
    np.testing.assert_allclose(scores("anova", layout(X), y), f_classif(X, y)[0])
    np.testing.assert_allclose(scores("anova", layout(X), target), f_regression(X, target)[0])
    np.testing.assert_allclose(scores("chi2", layout(X), y), chi2(X, y)[0])
    np.testing.assert_allclose(scores("pearson", layout(X), target), np.abs(r_regression(X, target)))
    np.testing.assert_allclose(scores("variance", layout(X)), X.var(axis=0))


def test_fisher_and_multiclass_pearson_equal_their_definitions():
    classes = [WINE[kind == KINDS] for kind in range(3)]
    between = sum(len(rows) * (rows.mean(axis=0) - WINE.mean(axis=0)) ** 2 for rows in classes)
    within = sum(len(rows) * rows.var(axis=0) for rows in classes)
    np.testing.assert_allclose(scores("fisher", WINE, KINDS), between / within)
    against_rest = [np.abs(r_regression(WINE, kind == KINDS)) for kind in range(3)]
    np.testing.assert_allclose(scores("pearson", WINE, KINDS), np.max(against_rest, axis=0))


def test_chi2_shifts_negative_columns_and_can_rescale():
    X = scale(WINE)
    np.testing.assert_allclose(scores("chi2", X, KINDS), chi2(X - X.min(axis=0), KINDS)[0])
    np.testing.assert_allclose(scores("chi2", WINE, KINDS, rescale=True), chi2(minmax_scale(WINE), KINDS)[0])


def test_a_text_column_scores_as_its_contingency_table_less_chance():
    text = pd.qcut(WINE[:, 0], 5, labels=list("abcde"))
    expected = stats.chi2_contingency(pd.crosstab(text, KINDS)).statistic - (5 - 2) * (3 - 1)
    np.testing.assert_allclose(scores("chi2", pd.DataFrame({"text": text}), KINDS), expected)


def test_counting_filters_equal_their_definitions():
    X = np.column_stack([pd.qcut(column, 6, labels=False) for column in WINE.T])

    def impurity(y):
        return 1 - ((np.bincount(y) / len(y)) ** 2).sum()

    gini = [impurity(KINDS) - sum((x == v).mean() * impurity(KINDS[x == v]) for v in set(x)) for x in X.T]
    np.testing.assert_allclose(scores("gini", X, KINDS), gini)
    np.testing.assert_allclose(scores("information_gain", X, KINDS), [mutual_info_score(x, KINDS) for x in X.T])
    X = np.random.default_rng(0).gamma([1, 3, 9], size=(300, 3))
    np.testing.assert_allclose(scores("entropy", X), [stats.entropy(np.histogram(x, 10)[0]) for x in X.T])


def test_mutual_info_estimates_what_scikit_learn_does():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=4000)
    X = rng.normal(size=(4000, 5)) + y[:, None] * np.arange(5)
    np.testing.assert_allclose(scores("mutual_info", X, y), mutual_info_classif(X, y, random_state=0), atol=0.025)


def test_relieff_equals_brute_force():
    X, prior, expected = minmax_scale(WINE), np.bincount(KINDS) / len(KINDS), np.zeros(13)
    distances = cdist(X, X, "cityblock") + np.diag(np.full(len(X), np.inf))
    for row, own in enumerate(KINDS):
        for kind in range(3):
            nearest = np.argsort(np.where(kind == KINDS, distances[row], np.inf))[:10]
            factor = -1 if kind == own else prior[kind] / (1 - prior[own])
            expected += factor * np.abs(X[nearest] - X[row]).mean(axis=0) / len(X)
    np.testing.assert_allclose(scores("relieff", WINE, KINDS), expected, atol=1e-6)


def test_relieff_finds_xor_through_gaps():
    X = np.random.default_rng(0).uniform(-1, 1, (500, 20))
    assert set(np.argsort(-scores("relieff", with_gaps(X, 0.2), X[:, 3] * X[:, 7] > 0))[:2]) == {3, 7}


def test_relieff_does_not_reward_recognising_a_subject():
    rng = np.random.default_rng(0)
    subject = np.arange(600) // 15
    y = subject % 2
    X = np.c_[rng.normal(size=(40, 8))[subject] + 0.01 * rng.normal(size=(600, 8)), y + 0.6 * rng.normal(size=600)]
    assert scores("relieff", X, y).argmax() != 8
    assert scores("relieff", X, y, groups=subject).argmax() == 8


def test_laplacian_equals_brute_force():
    X = scale(WINE)
    distances = cdist(X, X, "sqeuclidean") + np.diag(np.full(len(X), np.inf))
    near = distances <= np.sort(distances, axis=1)[:, [9]]
    graph = np.where(near, np.exp(-distances / distances[near].mean()), 0)
    graph = graph + graph.T
    degree = graph.sum(axis=1)
    X -= degree @ X / degree.sum()
    expected = np.diag(X.T @ (np.diag(degree) - graph) @ X) / (degree @ X**2)
    np.testing.assert_allclose(scores("laplacian", WINE), 1 - expected, atol=1e-5)


@pytest.mark.parametrize("name", ["information_gain", "gini", "variance", "entropy", "pearson"])
def test_score_is_that_of_the_observed_cells_times_their_share(name):
    X, power = with_gaps(WINE), 2 if name == "pearson" else 1
    alone = [scores(name, x[seen, None], KINDS[seen])[0] for x, seen in zip(X.T, ~np.isnan(X.T), strict=True)]
    np.testing.assert_allclose(scores(name, X, KINDS) ** power, np.power(alone, power) * (~np.isnan(X)).mean(axis=0))


def test_correlation_with_a_number_uses_only_the_rows_observed():
    X, y = load_diabetes(return_X_y=True)
    frame = pd.DataFrame(with_gaps(X))
    expected = frame.corrwith(pd.Series(y)) ** 2 * frame.notna().mean()
    np.testing.assert_allclose(scores("pearson", frame, y) ** 2, expected)


@pytest.mark.parametrize("name", UNIVARIATE)
def test_a_gap_in_one_column_leaves_the_others_alone(name):
    X = WINE.copy()
    X[::2, 0] = np.nan
    np.testing.assert_allclose(scores(name, X, KINDS)[1:], scores(name, WINE, KINDS)[1:])


@pytest.mark.parametrize("name", [*UNIVARIATE, "relieff", "laplacian"])
def test_sparse_scores_equal_dense_ones(name):
    X = with_gaps(np.where(np.abs(scale(WINE)) < 0.7, 0, scale(WINE)), 0.1)
    weights = np.random.default_rng(0).integers(1, 4, len(X))
    np.testing.assert_allclose(scores(name, sparse.csc_array(X), KINDS, weights), scores(name, X, KINDS, weights))


@pytest.mark.parametrize("name", UNIVARIATE)
def test_the_scale_of_fractional_weights_changes_nothing(name):
    weights = np.random.default_rng(0).random(len(WINE))
    np.testing.assert_allclose(scores(name, WINE, KINDS, weights / 1000), scores(name, WINE, KINDS, weights * 1000))


@pytest.mark.parametrize("name", [*SUPERVISED, "mrmr", "jmi", "cmim"])
def test_perfect_beats_good_beats_perfect_in_four_rows(name):
    rng = np.random.default_rng(0)
    y = np.arange(300) % 2
    good = np.where(rng.random(300) < 0.15, 1 - y, y)
    X = np.c_[np.where(np.arange(300) < 4, y, np.nan), good, y]
    assert np.argsort(scores(name, X, y)).tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", SUPERVISED[:-1])
def test_ranks_hold_where_p_values_underflow(name):
    rng = np.random.default_rng(0)
    y = np.arange(20_000) % 2
    X = np.column_stack([np.where(rng.random(len(y)) < errors, 1 - y, y) for errors in (0.1, 0.05, 0.01)])
    assert not f_classif(X, y)[1].any()
    assert make_selector(name, k=1).fit(X, y).ranking_.tolist() == [3, 2, 1]


@pytest.mark.parametrize("name", ["mutual_info", "information_gain", "gini", "relieff", "mrmr", "jmi", "cmim"])
def test_middle_level_is_found_even_in_a_column_of_numbers(name):
    X = np.random.default_rng(0).integers(3, size=(300, 10))
    assert scores(name, X, X[:, 6] == 1).argmax() == 6


def test_a_bad_option_is_quoted():
    with pytest.raises(InputError, match="bins must be a whole number from 2 to 255, not 1000"):
        scores("gini", WINE, KINDS, bins=1000)
