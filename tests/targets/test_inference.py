import numpy as np
import pytest

from nanselect.stats.extremes import is_ruled_by_extremes, without_extremes
from nanselect.targets.inference import encode_target

QUANTITIES = {
    "a count": lambda rng: rng.poisson(6, size=500),
    "a score out of 15": lambda rng: rng.normal(9, 2.5, size=2000).round().clip(0, 15),
    "an age": lambda rng: rng.integers(18, 80, size=500),
}
CLASSES = {
    "few ratings": lambda rng: rng.binomial(5, 0.6, size=500),
    "equally common": lambda rng: rng.integers(20, size=500),
    "few rows each": lambda rng: rng.integers(12, size=48),
    "unequal": lambda rng: np.repeat(np.arange(13), rng.permutation([245, 50, 44, 25, 22, 15, 15, 13, 9, 5, 4, 3, 2])),
    "numbered from the commonest": lambda rng: np.repeat(np.arange(14), np.sort(rng.integers(2, 300, 14))[::-1]),
    "letters": lambda rng: rng.integers(1, 27, size=2000),
}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("name", QUANTITIES | CLASSES)
def test_whole_numbers_are_told_apart(name, seed):
    values = (QUANTITIES | CLASSES)[name](np.random.default_rng(seed))
    assert encode_target(values).target.task == ("regression" if name in QUANTITIES else "classification")


@pytest.mark.parametrize("draw", ["normal", "exponential", "uniform"])
def test_only_a_wild_value_is_extreme(draw):
    values = getattr(np.random.default_rng(0), draw)(size=300)
    assert not is_ruled_by_extremes(values)
    assert (without_extremes(values) == values).all()
    values[0] = 1000
    assert is_ruled_by_extremes(values)
    assert without_extremes(values)[0] < 20
