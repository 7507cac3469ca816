import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from nanselect.stats.binning import quantile_bins
from nanselect.stats.information import g_test
from nanselect.stats.rows import lone_rows_as_groups, row_hashes, sample_rows
from nanselect.targets.kinds import Classes, Quantity


def test_g_test_is_scipys_with_williams_correction():
    table = np.random.default_rng(0).integers(1, 20, size=(3, 4))
    expected = stats.chi2_contingency(table, lambda_="log-likelihood")
    n = table.sum()
    williams = 1 + (n * (1 / table.sum(0)).sum() - 1) * (n * (1 / table.sum(1)).sum() - 1) / (6 * n * expected.dof)
    assert g_test(table) == pytest.approx((expected.statistic / williams, expected.dof))


def by_either_test(found):
    return 2 * np.minimum(found.trend.p_values, found.shape.p_values)


def test_each_test_finds_its_own_kind_of_signal():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    X = rng.normal(size=(600, 5))
    X[:, 0] += 0.6 * y
    X[:, 1] *= 1 + 2 * y
    X[rng.random(600) < 0.1 + 0.4 * y, 2] = np.nan
    X[:, 3] = np.where(rng.random(600) < 0.4, 1 + y, rng.integers(1, 6, size=600))
    found = Classes(y).associate(X, levels=np.array([0, 0, 0, 6, 0]))
    assert np.flatnonzero(found.trend.p_values < 1e-4).tolist() == [0]
    assert np.flatnonzero(by_either_test(found) < 1e-4).tolist() == [0, 1, 3]
    assert np.flatnonzero(found.absence.p_values < 1e-4).tolist() == [2]
    assert found.trend.statistic[0] == pytest.approx(600 * np.corrcoef(X[:, 0], y)[0, 1] ** 2)


@pytest.mark.parametrize("kind", [Classes, Quantity])
@pytest.mark.parametrize("shared", [0, 0.5, 1])
def test_noise_of_subjects_gives_false_alarms_at_the_stated_rate(kind, shared):
    rng = np.random.default_rng(0)
    groups = np.arange(400) // 10
    y = rng.normal(size=40)[groups]

    def noise():
        return shared**0.5 * rng.normal(size=(40, 500))[groups] + (1 - shared) ** 0.5 * rng.normal(size=(400, 500))

    X = np.where(noise() > 0.5, np.nan, noise())
    found = kind((y > 0).astype(int) if kind is Classes else y).associate(X, groups=groups)
    assert 0.02 < (found.trend.p_values < 0.05).mean() < 0.08
    assert (by_either_test(found) < 0.05).mean() < 0.09
    assert (found.absence.p_values < 0.05).mean() < 0.09


def test_a_sparse_table_is_tested_like_a_dense_one():
    rng = np.random.default_rng(0)
    X = rng.poisson(0.5, size=(200, 6)).astype(float)
    target = Quantity(X[:, 0] + rng.normal(size=200))
    from_sparse = target.associate(sparse.csc_array(X))
    np.testing.assert_allclose(from_sparse.trend.statistic, target.associate(X).trend.statistic)
    np.testing.assert_allclose(from_sparse.shape.statistic, target.associate(X).shape.statistic)


def test_quantile_bins_skip_no_code_and_mark_gaps():
    assert quantile_bins(np.array([5, 5, 5, 5, 5, 5, np.nan, 1, 7, 8, 9, 9.5]), 4).tolist() == [
        *[1, 1, 1, 1, 1, 1],
        *[-1, 0, 2, 3, 3, 3],
    ]


def test_a_sample_keeps_or_balances_the_shares():
    strata = np.repeat([0, 1, 2], [900, 99, 1])
    assert np.bincount(strata[sample_rows(strata, 101, 0)]).tolist() == [90, 10, 1]
    assert np.bincount(strata[sample_rows(strata, 101, 0, balance=True)]).tolist() == [50, 50, 1]


def test_equal_rows_are_found_across_gaps_signed_zeros_and_blocks():
    X = np.array([[0.0, np.nan, 1], [1, np.nan, 0], [-0.0, -np.nan, 1], [0, 0, 1]])
    assert pd.factorize(row_hashes(X))[0].tolist() == [0, 1, 0, 2]
    assert (row_hashes(X[:, :1]) + row_hashes(X[:, 1:], first_column=1) == row_hashes(X)).all()
    assert lone_rows_as_groups(np.array([1, -1, 0, -1])).tolist() == [1, 2, 0, 3]
