"""Searches that improve many subsets at once, each held as a mask over the free columns."""

from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from nanselect.selectors.options import number, one_of, whole_number
from nanselect.selectors.problem import Problem
from nanselect.selectors.search import operators
from nanselect.selectors.search.base import Search, Visit, Walk


class GeneticSelector(Search):
    """Evolves subsets by fitness assignment, selection, crossover and mutation. `Search` says how gaps are treated.

    Parameters
    ----------
    population, generations : int
        It scores at most their product of subsets. The first generation leans towards columns that do well alone.
    fitness : {"rank", "proportional"}
        How scores become the chances that "roulette" draws with.
    selection : {"tournament", "roulette", "truncation"}
    crossover : {"uniform", "one_point", "two_point"}
    mutation : {"swap", "flip"}
        Exchange a column for another, or add or drop one. A child of the wrong size is then repaired at random.
    mutations : float
        How many a child undergoes on average.
    elite : int
        How many of the best pass on unchanged.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> len(GeneticSelector(k=2, generations=5, random_state=0).fit(*load_iris(return_X_y=True)).path_)
    5
    """

    population: int = 64
    generations: int = 30
    fitness: str = "rank"
    selection: str = "tournament"
    crossover: str = "uniform"
    mutation: str = "swap"
    mutations: float = 1.0
    elite: int = 2

    def _search(self, walk: Walk) -> None:
        fitness = one_of("fitness", self.fitness, operators.FITNESS)
        select = one_of("selection", self.selection, operators.SELECTION)
        cross = one_of("crossover", self.crossover, operators.CROSSOVER)
        mutate = one_of("mutation", self.mutation, operators.MUTATION)
        changes = number("mutations", self.mutations, high=100)
        n_children = self.population - whole_number("elite", self.elite, least=0, most=self.population - 1)
        rng = np.random.default_rng(walk.problem.seed)
        members = _first_members(walk, self.population, rng)
        for _ in range(self.generations):
            scores = _judge(walk, members)
            mothers, fathers = (members[select(fitness(scores), n_children, rng)] for _ in range(2))
            children = mutate(np.where(cross(mothers.shape, rng), fathers, mothers), changes, rng)
            children = _resized(walk, children + rng.random(children.shape), children.sum(axis=1))
            members = np.vstack([members[np.argsort(-scores, kind="stable")[: self.elite]], children])

    def _cost(self, n_free: int, n_wanted: int, up_to: bool) -> int:
        return whole_number("population", self.population, least=2) * whole_number("generations", self.generations)


class SwarmSelector(Search):
    """Binary particle swarm. Its built-in model is a decision tree, which takes gaps as they are.

    Parameters
    ----------
    particles, rounds : int
        It scores at most their product of subsets. The first round leans towards columns that do well alone.
    inertia : float
        The share of its velocity that a particle keeps.
    attraction : float
        The pull towards a particle's own best subset, and towards the swarm's.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> len(SwarmSelector(k=2, rounds=3, random_state=0).fit(*load_iris(return_X_y=True)).path_)
    3
    """

    particles: int = 20
    rounds: int = 15
    inertia: float = 0.5
    attraction: float = 1.5

    def _search(self, walk: Walk) -> None:
        inertia, attraction = number("inertia", self.inertia), number("attraction", self.attraction, high=10)
        rng = np.random.default_rng(walk.problem.seed)
        position = _first_members(walk, self.particles, rng).astype(np.int8)
        own_best, own_score = position.copy(), np.full(self.particles, -np.inf)
        # At rest a particle changes about one column a round however wide the table is, not half of them.
        reluctance = np.log(len(walk.free))
        velocity = np.zeros(position.shape)
        for _ in range(self.rounds):
            scores = _judge(walk, position)
            better = scores > own_score
            own_best[better], own_score[better] = position[better], scores[better]
            velocity *= inertia
            for best in (own_best, own_best[own_score.argmax()]):
                velocity += attraction * reluctance * rng.random(position.shape) * (best - position)
            urge = reluctance * (2 * position - 1) + velocity + rng.logistic(size=position.shape)
            position = _resized(walk, urge, (urge > 0).sum(axis=1)).astype(np.int8)

    def _built_in_model(self, problem: Problem, fewest_rows: int) -> Any:
        tree = DecisionTreeClassifier if problem.task == "classification" else DecisionTreeRegressor
        return tree(min_samples_leaf=int(np.clip(fewest_rows // 20, 1, 20)))

    def _cost(self, n_free: int, n_wanted: int, up_to: bool) -> int:
        return whole_number("particles", self.particles) * whole_number("rounds", self.rounds)


def _first_members(walk: Walk, count: int, rng: np.random.Generator) -> np.ndarray:
    """Random subsets that favour columns which do well alone: blind draws find nothing in a wide table."""
    n_wanted = walk.problem.k - len(walk.kept)
    leaning = -np.log(n_wanted + rankdata(-walk.relevance[list(walk.free)]))
    sizes = np.geomspace(1, n_wanted, count).round()
    return _resized(walk, leaning + rng.gumbel(size=(count, len(walk.free))), sizes)


def _resized(walk: Walk, priority: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Masks of each member's columns of highest priority: `sizes` of them as far as k allows."""
    n_wanted = walk.problem.k - len(walk.kept)
    sizes = np.clip(sizes, 1 if walk.problem.k_is_limit else n_wanted, n_wanted)
    leading = np.argpartition(-priority, np.arange(n_wanted), axis=1)[:, :n_wanted]
    masks = np.zeros(priority.shape, dtype=bool)
    np.put_along_axis(masks, leading, np.arange(n_wanted) < sizes[:, None], axis=1)
    return masks


def _judge(walk: Walk, masks: np.ndarray) -> np.ndarray:
    """Each member's score. The best goes on the path."""
    subsets = [walk.kept + tuple(walk.free[place] for place in np.flatnonzero(mask)) for mask in masks]
    scores = walk.score(subsets)
    visits = list(map(Visit, subsets, scores.tolist()))
    for visit in visits:
        walk.consider(visit)
    walk.go(visits[scores.argmax()])
    return scores
