import numpy as np
import pandas as pd
import pytest

from nanselect import InputError, simulate_missing

X = np.random.default_rng(0).normal(size=(2000, 20))


def gap_correlations(gappy):
    """Entry (i, j): how column i's absence goes with column j's true value."""
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(np.corrcoef(np.isnan(gappy).T, X.T)[:20, 20:])


@pytest.mark.parametrize("mechanism", ["mcar", "mar", "mnar"])
@pytest.mark.parametrize("rate", [0, 0.1, 0.7])
def test_hits_the_rate_and_changes_nothing_else(mechanism, rate):
    gappy = simulate_missing(X, rate, mechanism, random_state=0)
    assert np.isnan(gappy).mean() == pytest.approx(rate, abs=1e-3)
    assert (gappy == X)[~np.isnan(gappy)].all()
    assert not np.isnan(X).any()
    np.testing.assert_array_equal(gappy, simulate_missing(X, rate, mechanism, random_state=0))


def test_mcar_gaps_follow_no_value():
    assert np.abs(gap_correlations(simulate_missing(X, 0.3, "mcar", 0))).max() < 0.1


def test_mar_gaps_follow_only_columns_that_stay_whole():
    gappy = simulate_missing(X, 0.3, "mar", 0)
    whole, strength = ~np.isnan(gappy).any(axis=0), np.abs(gap_correlations(gappy))
    assert strength[~whole][:, whole].max(axis=1).min() > 0.3
    assert strength[:, ~whole].max() < 0.1


def test_mnar_gaps_follow_the_cells_own_value():
    assert np.diag(gap_correlations(simulate_missing(X, 0.3, "mnar", 0))).min() > 0.3


def test_a_frame_keeps_its_labels_its_text_and_its_own_gaps():
    frame = pd.DataFrame({"a": [1.0, np.nan] * 50, "b": ["u", "v"] * 50}, index=range(100, 200))
    gappy = simulate_missing(frame, 0.5, "mnar", 0)
    assert gappy.index.equals(frame.index)
    assert gappy["a"][frame["a"].isna()].isna().all()
    assert set(gappy["b"].dropna()) <= {"u", "v"}


@pytest.mark.parametrize(("rate", "mechanism", "message"), [(30, "mcar", "give 0.3"), (0.3, "mnra", "'mnar'")])
def test_bad_settings_are_named(rate, mechanism, message):
    with pytest.raises(InputError, match=message):
        simulate_missing(X, rate, mechanism)
