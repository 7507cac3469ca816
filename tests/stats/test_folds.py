import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nanselect.errors import InputError
from nanselect.stats.folds import make_folds
from nanselect.stats.rows import sample_rows


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.integers(2, 6), st.booleans(), st.booleans())
def test_no_subject_and_no_future_reaches_training(seed, n_folds, grouped, timed):
    rng = np.random.default_rng(seed)
    classes = rng.integers(3, size=120)
    groups = rng.integers(25, size=120) if grouped else None
    time = rng.integers(40, size=120) if timed else None
    folds = make_folds(120, n_folds, seed, classes=classes, groups=groups, time=time)
    held_out = np.concatenate([test for _, test in folds])
    assert len(held_out) == len(set(held_out))
    assert timed or len(held_out) == 120
    for train, test in folds:
        assert not set(train) & set(test)
        assert not grouped or not set(groups[train]) & set(groups[test])
        assert not timed or time[train].max() < time[test].min()


def test_each_fold_gets_its_share_of_every_class():
    classes = np.repeat([0, 1, 2], [83, 12, 5])
    counts = np.array([np.bincount(classes[test], minlength=3) for _, test in make_folds(100, 5, 0, classes=classes)])
    assert (np.ptp(counts, axis=0) <= 1).all()


def test_one_group_cannot_be_split():
    with pytest.raises(InputError, match="Too few distinct groups"):
        make_folds(10, 3, 0, groups=np.zeros(10, dtype=int))


def test_thinning_keeps_the_rare_class():
    classes = np.repeat([0, 1], [990, 10])
    rows = sample_rows(classes, 100, 0, balance=True)
    assert np.bincount(classes[rows]).tolist() == [90, 10]
