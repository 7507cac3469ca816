import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_sample_weight_equivalence_on_dense_data

from nanselect import make_selector
from nanselect.selectors.sizing import compact_place, fewest_within_noise, ladder, paired_noise, recommended_place

SIZES = np.array(ladder(50))


def recommended(gains, noise):
    return SIZES[recommended_place(SIZES, gains, noise * (1 - np.eye(len(SIZES))))]


def test_the_rule_takes_the_first_size_within_noise_of_the_best():
    scores = np.array([[0.5, 0.79, 0.8, 0.78], [0.1, 0.2, 0.3, 0.9]])
    assert fewest_within_noise(scores, np.array([[0.02], [0.02]])).tolist() == [1, 3]


def test_a_lucky_score_of_few_columns_wins_only_when_it_is_measured_well():
    gains = np.where(SIZES == 3, 0.42, 0.4)
    assert recommended(gains, noise=0.05) == 30
    assert recommended(gains, noise=0.005) == 3


def test_more_than_the_usual_size_must_be_shown_to_gain():
    gains = 0.1 * np.log(SIZES)
    assert recommended(gains, noise=0.05) == 30
    assert recommended(gains, noise=0.005) == 50


def test_a_plateau_gives_its_first_size_and_the_compact_size_most_of_its_gain():
    gains = np.interp(SIZES, [1, 4, 10], [0.1, 0.46, 0.5])
    assert recommended(gains, noise=0.001) == 10
    assert SIZES[compact_place(gains, SIZES.tolist().index(10))] == 4


def test_the_rule_treats_many_curves_as_it_does_each_and_ignores_their_unit():
    gains = np.random.default_rng(0).normal(0.1, 0.1, size=(40, len(SIZES)))
    noise = paired_noise(gains) / 4
    assert noise[2, 7] == pytest.approx(np.std(gains[:, 2] - gains[:, 7]) / 4)
    places = recommended_place(SIZES, gains, noise)
    assert places.tolist() == [recommended_place(SIZES, 100 * curve, 100 * noise) for curve in gains]
    assert (compact_place(gains, places) <= places).all()


def test_auto_keeps_many_weak_columns_of_a_small_table():
    rng = np.random.default_rng(0)
    factor = rng.normal(size=(80, 1))
    X = np.c_[0.4 * factor + rng.normal(size=(80, 60)), rng.normal(size=(80, 200))]
    assert make_selector("anova", random_state=0).fit(X, factor[:, 0] > 0).k_ >= 20


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_auto_finds_the_planted_columns_whatever_their_units(task):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 30))
    y = X[:, [4, 11, 20]].sum(axis=1) + 0.2 * rng.normal(size=600)
    y = y > 0 if task == "classification" else y
    for table in X, X * rng.uniform(0.01, 100, 30) + 1000:
        assert make_selector("anova", random_state=0).fit(table, y).get_support(indices=True).tolist() == [4, 11, 20]


def test_auto_keeps_every_column_that_predicts_a_rare_class_and_seldom_another():
    n_exact = 0
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(2000, 20))
        y = X[:, :10].sum(axis=1) + 2 * rng.normal(size=2000) > 6  # 6% of the rows
        selector = make_selector("anova", random_state=0).fit(X, y)
        assert selector.get_support()[:10].all()
        n_exact += selector.k_ == 10
    assert n_exact >= 3


def test_one_wild_target_value_does_not_decide_the_size():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 20))
    y = X[:, :3].sum(axis=1) + 0.3 * rng.normal(size=600)
    y[17] = 5000
    chosen = make_selector("mutual_info", random_state=0).fit(X, y).get_support()
    assert chosen[:3].all()
    assert chosen.sum() <= 5


def test_copies_of_a_row_count_as_its_weight():
    check_sample_weight_equivalence_on_dense_data("anova", make_selector("anova"))


def test_copies_do_not_make_noise_columns_look_useful():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(150, 20))
    y = X[:, 0] + rng.normal(size=150) > 0
    assert make_selector("anova", random_state=0).fit(np.tile(X, (4, 1)), np.tile(y, 4)).k_ <= 4
