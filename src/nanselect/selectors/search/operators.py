"""The genetic search's operators. A population is a mask by (member, column)."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.stats import rankdata

TOURNAMENT_SIZE = 3


def _proportional(scores: np.ndarray) -> np.ndarray:
    """Scores may be negative, so fitness is measured from just below the worst."""
    return scores - scores.min() + (np.ptp(scores) / len(scores) or 1)


def _tournament(fitness: np.ndarray, count: int, rng: Generator) -> np.ndarray:
    entrants = rng.integers(len(fitness), size=(count, TOURNAMENT_SIZE))
    return entrants[np.arange(count), fitness[entrants].argmax(axis=1)]


def _roulette(fitness: np.ndarray, count: int, rng: Generator) -> np.ndarray:
    return rng.choice(len(fitness), count, p=fitness / fitness.sum())


def _truncation(fitness: np.ndarray, count: int, rng: Generator) -> np.ndarray:
    return rng.choice(np.argsort(fitness, kind="stable")[len(fitness) // 2 :], count)


def _uniform(shape: tuple[int, int], rng: Generator) -> np.ndarray:
    return rng.random(shape) < 0.5


def _cut(shape: tuple[int, int], rng: Generator, n_points: int) -> np.ndarray:
    points = rng.integers(1, max(shape[1], 2), size=(n_points, shape[0], 1))
    return np.logical_xor.reduce(np.arange(shape[1]) >= points)


def _flip(population: np.ndarray, changes: float, rng: Generator) -> np.ndarray:
    return population ^ (rng.random(population.shape) < changes / population.shape[1])


def _swap(population: np.ndarray, changes: float, rng: Generator) -> np.ndarray:
    mutated = population.copy()
    for member, count in zip(mutated, rng.poisson(changes, len(population)), strict=True):
        inside = np.flatnonzero(member)
        outside = np.flatnonzero(~member)
        count = min(count, len(inside), len(outside))
        member[rng.choice(inside, count, replace=False)] = False
        member[rng.choice(outside, count, replace=False)] = True
    return mutated


# Scores to positive fitness.
FITNESS: dict[str, Callable] = {"rank": rankdata, "proportional": _proportional}
# Fitness to the positions of `count` parents.
SELECTION: dict[str, Callable] = {"tournament": _tournament, "roulette": _roulette, "truncation": _truncation}
# A mask of the columns that each child takes from its second parent.
CROSSOVER: dict[str, Callable] = {
    "uniform": _uniform,
    "one_point": partial(_cut, n_points=1),
    "two_point": partial(_cut, n_points=2),
}
# A population with `changes` changes to each member, on average.
MUTATION: dict[str, Callable] = {"swap": _swap, "flip": _flip}
