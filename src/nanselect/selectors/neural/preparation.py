"""From a problem to an untrained ensemble with its inputs, noise and objective."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from nanselect.selectors.neural.evidence import Evidence
from nanselect.selectors.neural.network import Ensemble
from nanselect.selectors.neural.neurons import Neurons
from nanselect.selectors.neural.noise import Noise, subject_quirks
from nanselect.selectors.neural.objectives import CrossEntropy, Objective, SquaredError
from nanselect.selectors.neural.recipe import Recipe
from nanselect.selectors.neural.rows import Outcome, balance_classes
from nanselect.selectors.neural.runtime import Runtime
from nanselect.selectors.neural.training import Batches, Trainer
from nanselect.selectors.problem import Problem

FIRST_SCALE = 0.3  # a small start, so that the weights an input ends with are ones it has earned
COVARIANCE_ROWS = 8192
SAME = 0.9999  # neurons correlated above this are copies
LEVELS_PER_PLACE = 4  # a text column takes a place in the network for each so many levels


@dataclass(frozen=True)
class Start:
    """Everything that pruning starts from."""

    trainer: Trainer
    owner: np.ndarray  # the column that each input neuron reads
    is_absence: np.ndarray  # one per input neuron
    covariance: Tensor  # of the input neurons, with noise and ridge
    strength: np.ndarray  # each column's evidence when taken alone; -1 for a copy of another


def prepare(problem: Problem, weights: np.ndarray, recipe: Recipe, runtime: Runtime) -> Start:
    objective, outcome = pose_target(problem, weights, recipe.max_columns, runtime)
    evidence = Evidence.gather(problem.columns, outcome, problem.groups)
    entrants = strongest(problem, evidence.strength, recipe.max_columns)
    supervised = problem.task != "unsupervised"
    extras = evidence if supervised else Evidence.none(problem.columns.n_columns)
    neurons = Neurons.read(problem.columns, entrants, outcome, extras)
    owner, is_absence, inputs = neurons.owner, neurons.is_absence, runtime.tensor(neurons.values)
    del neurons  # `inputs` is a copy, and the largest thing that a fit holds

    shares = balance_classes(problem, weights)
    covariance = _covariance(inputs, runtime.tensor(shares))
    spread = covariance.diagonal().sqrt().clamp(min=1e-6)
    correlation = covariance / spread / spread[:, None]
    groups = problem.groups if supervised else None
    quirks = None if groups is None else subject_quirks(inputs, groups, outcome, runtime)
    noise = Noise.draw(correlation, quirks, recipe, runtime)
    batches = Batches(inputs, shares, runtime, noise.pool)

    copies = _copies(correlation.cpu().numpy(), owner, problem.kept)
    stays = np.flatnonzero(~np.isin(owner, copies))
    if len(copies):
        batches.keep(runtime.tensor(stays))
    strength = evidence.strength.copy()
    strength[copies] = -1
    sizes = (len(stays), *recipe.widths, objective.targets.shape[1])
    trainer = Trainer(Ensemble.random(sizes, recipe.members, "silu", FIRST_SCALE, runtime), objective, batches)
    return Start(trainer, owner[stays], is_absence[stays], (covariance + noise.covariance)[stays][:, stays], strength)


def pose_target(problem: Problem, weights: np.ndarray, room: int, runtime: Runtime) -> tuple[Objective, Outcome]:
    """What to train on, and what to test single columns against. An autoencoder rebuilds up to `room` columns."""
    if problem.task == "regression":
        outcome = Outcome.of_numbers(problem.y, weights)
        return SquaredError(runtime.tensor(outcome.signal)), outcome
    outcome = Outcome.of_classes(problem.y, weights)
    if problem.task == "classification":
        return CrossEntropy(runtime.tensor(problem.y[:, None] == np.arange(problem.n_classes)).float()), outcome
    count = problem.columns.n_columns
    rebuilt = strongest(problem, runtime.rng.random(count), room)  # a random sample stands for a wide table
    targets = Neurons.read(problem.columns, rebuilt, outcome, Evidence.none(count), gap=np.nan).values
    return SquaredError(runtime.tensor(targets)), Outcome.of_clusters(targets, weights, runtime.rng)


def strongest(problem: Problem, strength: np.ndarray, room: int) -> np.ndarray:
    """The kept columns, and the strongest that fit in `room` places, in table order."""
    order = np.argsort(-strength, kind="stable")
    fits = np.cumsum(np.maximum(1, problem.columns.levels[order] / LEVELS_PER_PLACE)) <= room
    return np.union1d(order[fits], problem.kept)


def _covariance(inputs: Tensor, shares: Tensor) -> Tensor:
    covariance = inputs.new_zeros(inputs.shape[1], inputs.shape[1])
    for rows, share in zip(inputs.split(COVARIANCE_ROWS), shares.split(COVARIANCE_ROWS), strict=True):
        covariance.addmm_(rows.T, rows * share[:, None])
    return covariance


def _copies(correlation: np.ndarray, owner: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The columns whose every neuron repeats one of an earlier or a kept column."""
    seniority = np.where(np.isin(owner, kept), -1, owner)
    twins = (np.abs(correlation) > SAME) & (seniority < seniority[:, None])
    return np.setdiff1d(owner, owner[~twins.any(axis=1)])
