"""Searches that improve many subsets at once, each held as a mask over the free columns."""

from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from nanselect.selectors.options import number, one_of, whole_number
from nanselect.selectors.problem import Problem
from nanselect.selectors.search import operators
from nanselect.selectors.search.base import Search
from nanselect.selectors.search.walk import Visit, Walk


class GeneticSelector(Search):
    """Evolves subsets by fitness assignment, selection, crossover and mutation.

    Parameters
    ----------
    population : int
        How many subsets a generation has. The first generation leans towards columns that do well alone.
    generations : int
        How many times the population is scored and bred.
    fitness : {"rank", "proportional"}
        How scores become the chances that "roulette" draws with.
    selection : {"tournament", "roulette", "truncation"}
        How parents are drawn: as winners of small contests, by their fitness, or from the best part.
    crossover : {"uniform", "one_point", "two_point"}
        How a child mixes its parents: column by column, or in runs that are cut at one or two places.
    mutation : {"swap", "flip"}
        Exchange a column for another, or add or drop one. A child of the wrong size is then repaired at random.
    mutations : float
        How many a child undergoes on average.
    elite : int
        How many of the best pass on unchanged.

    References
    ----------
    Siedlecki and Sklansky (1989). A note on genetic algorithms for large-scale feature selection. Pattern Recognition
    Letters 10.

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

    def _check_options(self) -> None:
        super()._check_options()
        whole_number("population", self.population, least=2)
        whole_number("generations", self.generations)
        one_of("fitness", self.fitness, operators.FITNESS)
        one_of("selection", self.selection, operators.SELECTION)
        one_of("crossover", self.crossover, operators.CROSSOVER)
        one_of("mutation", self.mutation, operators.MUTATION)
        number("mutations", self.mutations, high=100)
        whole_number("elite", self.elite, least=0, most=self.population - 1)

    def _search(self, walk: Walk) -> None:
        fitness = operators.FITNESS[self.fitness]
        select = operators.SELECTION[self.selection]
        cross = operators.CROSSOVER[self.crossover]
        mutate = operators.MUTATION[self.mutation]
        n_children = self.population - self.elite
        rng = np.random.default_rng(walk.problem.seed)
        members = _first_members(walk, self.population, rng)
        for _ in range(self.generations):
            scores = _judge(walk, members)
            mothers, fathers = (members[select(fitness(scores), n_children, rng)] for _ in range(2))
            children = mutate(np.where(cross(mothers.shape, rng), fathers, mothers), self.mutations, rng)
            children = _resized(walk, children + rng.random(children.shape), children.sum(axis=1))
            members = np.vstack([members[np.argsort(-scores, kind="stable")[: self.elite]], children])

    def _cost(self, n_free: int, n_wanted: int, up_to: bool) -> int:
        return self.population * self.generations


class SwarmSelector(Search):
    """Binary particle swarm. Its built-in model is a decision tree, which takes gaps as they are.

    Parameters
    ----------
    particles : int
        How many subsets move at once. They start with a lean towards columns that do well alone.
    rounds : int
        How many times they are scored and moved.
    inertia : float
        The share of its velocity that a particle keeps.
    attraction : float
        The pull towards a particle's own best subset, and towards the swarm's.

    References
    ----------
    Kennedy and Eberhart (1997). A discrete binary version of the particle swarm algorithm. IEEE Conference on Systems,
    Man, and Cybernetics.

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

    def _check_options(self) -> None:
        super()._check_options()
        whole_number("particles", self.particles)
        whole_number("rounds", self.rounds)
        number("inertia", self.inertia)
        number("attraction", self.attraction, high=10)

    def _search(self, walk: Walk) -> None:
        rng = np.random.default_rng(walk.problem.seed)
        position = _first_members(walk, self.particles, rng).astype(np.int8)
        own_best = position.copy()
        own_score = np.full(self.particles, -np.inf)
        # At rest a particle changes about one column a round however wide the table is, not half of them.
        reluctance = np.log(len(walk.free))
        velocity = np.zeros(position.shape)
        for _ in range(self.rounds):
            scores = _judge(walk, position)
            better = scores > own_score
            own_best[better] = position[better]
            own_score[better] = scores[better]
            velocity *= self.inertia
            for best in (own_best, own_best[own_score.argmax()]):
                velocity += self.attraction * reluctance * rng.random(position.shape) * (best - position)
            urge = reluctance * (2 * position - 1) + velocity + rng.logistic(size=position.shape)
            position = _resized(walk, urge, (urge > 0).sum(axis=1)).astype(np.int8)

    def _built_in_model(self, problem: Problem, fewest_rows: int) -> Any:
        tree = DecisionTreeClassifier if problem.task == "classification" else DecisionTreeRegressor
        return tree(min_samples_leaf=int(np.clip(fewest_rows // 20, 1, 20)))

    def _cost(self, n_free: int, n_wanted: int, up_to: bool) -> int:
        return self.particles * self.rounds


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
