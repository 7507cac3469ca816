import numpy as np
import pytest

from nanselect import InputError, make_selector, simulate_missing
from nanselect.missingness.imputers import FILLERS, impute

rng = np.random.default_rng(0)
TRUTH = (rng.normal(size=(400, 2)) @ rng.normal(size=(2, 10)) + 0.2 * rng.normal(size=(400, 10))) * 50 + 1000
GAPPY = simulate_missing(TRUTH, 0.25, random_state=0)
HIDDEN = np.isnan(GAPPY)


def error(filled):
    return np.sqrt(np.mean(((filled - TRUTH) / TRUTH.std(axis=0))[HIDDEN] ** 2))


@pytest.mark.parametrize("imputer", FILLERS[1:])
def test_restores_hidden_cells_better_than_the_mean(imputer):
    filled = impute(GAPPY, imputer, seed=0)
    assert error(filled) < 0.7 * error(np.where(HIDDEN, np.nanmean(GAPPY, axis=0), GAPPY))
    np.testing.assert_array_equal(filled[~HIDDEN], TRUTH[~HIDDEN])


def test_em_comes_close_to_the_conditional_mean_under_the_true_covariance():
    covariance, mean, best = np.cov(TRUTH.T), TRUTH.mean(axis=0), GAPPY.copy()
    for row, gaps in zip(best, HIDDEN, strict=True):
        weights = np.linalg.solve(covariance[~gaps][:, ~gaps], row[~gaps] - mean[~gaps])
        row[gaps] = mean[gaps] + covariance[gaps][:, ~gaps] @ weights
    assert error(impute(GAPPY, "em", seed=0)) < 1.15 * error(best)


def test_a_selector_after_an_imputer_ranks_as_it_does_on_the_filled_table():
    y = TRUTH[:, 0] > 1000
    after = make_selector("imputed", k=3, selector="anova", imputer="mean").fit(GAPPY, y)
    direct = make_selector("anova", k=3).fit(np.where(HIDDEN, np.nanmean(GAPPY, axis=0), GAPPY), y)
    np.testing.assert_allclose(after.scores_, direct.scores_)


def test_deletion_uses_the_complete_rows_or_says_that_there_are_none():
    y, complete = TRUTH[:, 0] > 1000, ~HIDDEN.any(axis=1)
    selector = make_selector("imputed", k=3, selector="anova", imputer="deletion")
    expected = make_selector("anova", k=3).fit(GAPPY[complete], y[complete]).scores_
    np.testing.assert_allclose(selector.fit(GAPPY, y).scores_, expected)
    with pytest.raises(InputError, match="leaves no rows"):
        selector.fit(simulate_missing(TRUTH, 0.7, random_state=0), y)


def test_a_neural_imputer_ignores_the_callers_torch_defaults():
    import torch

    torch.set_default_dtype(torch.float64)
    try:
        with torch.device("meta"):
            filled = impute(GAPPY, "dae", seed=0)
    finally:
        torch.set_default_dtype(torch.float32)
    assert error(filled) < 0.7
