"""From a problem to an untrained ensemble with its inputs, noise and objective."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from nanselect.selectors.neural.hyperparameters import Hyperparameters
from nanselect.selectors.neural.linear import LinearMember, among
from nanselect.selectors.neural.network import Ensemble
from nanselect.selectors.neural.neurons import Neurons
from nanselect.selectors.neural.noise import Noise, subject_quirks
from nanselect.selectors.neural.objectives import CrossEntropy, Objective, PartialLikelihood, SquaredError
from nanselect.selectors.neural.rows import balance_classes, clusters
from nanselect.selectors.neural.runtime import Runtime
from nanselect.selectors.neural.screening import Screening, doubt, hidden_partners
from nanselect.selectors.neural.training import Batches, Trainer
from nanselect.selectors.problem import Problem
from nanselect.targets.base import Target
from nanselect.targets.survival import Survival

FIRST_SCALE = 0.3  # a small start, so that the weights an input ends with are ones it has earned
TARGET_CLIP = 5.0  # in deviations
COVARIANCE_ROWS = 8192
SAME = 0.9999  # neurons correlated above this are copies
LEVELS_PER_PLACE = 4  # a text column takes a place in the network for each so many levels


@dataclass(frozen=True)
class Start:
    """Everything that pruning starts from."""

    trainer: Trainer
    linear: LinearMember | None  # an autoencoder has none
    owner: np.ndarray  # the column that each input neuron reads
    is_absence: np.ndarray  # one per input neuron
    observed: np.ndarray  # the share of rows in which each input neuron can be active
    covariance: Tensor  # of the input neurons, with noise and ridge
    strength: np.ndarray  # each column's strength when taken alone; -1 for a copy of another


def prepare(problem: Problem, weights: np.ndarray, settings: Hyperparameters, runtime: Runtime) -> Start:
    columns = problem.columns
    supervised = problem.task != "unsupervised"
    objective, target = pose_target(problem, weights, settings.max_columns, runtime)
    signal = target.signal(weights)
    screening = Screening.of(columns, target, weights, problem.groups)
    strength = screening.strength.copy()
    partners = hidden_partners(problem, signal, strength, runtime.rng) if supervised else np.empty(0, dtype=int)
    entrants = np.union1d(strongest(problem, strength, settings.max_columns), partners)

    extras = screening if supervised else Screening.none(columns.n_columns)
    neurons = Neurons.read(columns, entrants, signal, weights, extras)
    owner = neurons.owner
    is_absence = neurons.is_absence
    observed = neurons.observed
    inputs = runtime.tensor(neurons.values)
    del neurons  # `inputs` is a copy, and the largest thing that a fit holds

    shares = balance_classes(problem, weights)
    covariance = _covariance(inputs, runtime.tensor(shares))
    spread = covariance.diagonal().sqrt().clamp(min=1e-6)
    correlation = covariance / spread / spread[:, None]
    quirks = None
    if supervised and problem.groups is not None:
        quirks = subject_quirks(inputs, problem.groups, signal, weights, runtime)
    noise = Noise.draw(correlation, quirks, settings, runtime)
    batches = Batches(inputs, shares, runtime, noise.pool)

    copies = _copies(correlation.cpu().numpy(), owner, problem.kept)
    stays = np.flatnonzero(~np.isin(owner, copies))
    staying = runtime.tensor(stays)
    linear = None
    if supervised:
        with_signal = inputs.T @ runtime.tensor(target.signal(shares) * shares[:, None])
        gain = runtime.tensor(np.sqrt(doubt(strength))[owner])
        linear = LinearMember(covariance, with_signal, noise.covariance * gain * gain[:, None]).keep(staying)
    if len(copies):
        batches.keep(staying)
        strength[copies] = -1

    network = _untrained(np.isin(owner[stays], partners), objective.n_outputs, settings, runtime)
    noisy_covariance = among(covariance + noise.covariance + noise.ridge, staying)
    return Start(
        Trainer(network, objective, batches),
        linear,
        owner[stays],
        is_absence[stays],
        observed[stays],
        noisy_covariance,
        strength,
    )


def pose_target(problem: Problem, weights: np.ndarray, room: int, runtime: Runtime) -> tuple[Objective, Target]:
    """What to train on, and what to test single columns against. An autoencoder rebuilds up to `room` columns."""
    target = problem.target
    if isinstance(target, Survival):
        moments = np.unique(target.time, return_inverse=True)[1]  # float32 could make close times equal
        offset = np.zeros(len(target)) if target.known_risk is None else target.known_risk
        return PartialLikelihood(*map(runtime.tensor, (target.event.astype(float), moments, offset))), target
    if problem.task == "classification":
        return CrossEntropy(runtime.tensor(problem.y[:, None] == np.arange(problem.n_classes)).float()), target
    if problem.task == "regression":
        return SquaredError(runtime.tensor(target.signal(weights).clip(-TARGET_CLIP, TARGET_CLIP))), target
    n_columns = problem.columns.n_columns
    rebuilt = strongest(problem, runtime.rng.random(n_columns), room)  # a random sample stands for a wide table
    values = Neurons.plain(problem.columns, rebuilt, weights, gap=np.nan)
    return SquaredError(runtime.tensor(values)), clusters(values, weights, runtime.rng)


def strongest(problem: Problem, strength: np.ndarray, room: int) -> np.ndarray:
    """The kept columns, and the strongest that fit in `room` places, in table order."""
    order = np.argsort(-strength, kind="stable")
    fits = np.cumsum(np.maximum(1, problem.columns.levels[order] / LEVELS_PER_PLACE)) <= room
    return np.union1d(order[fits], problem.kept)


def _untrained(is_partner: np.ndarray, n_outputs: int, settings: Hyperparameters, runtime: Runtime) -> Ensemble:
    """`is_partner` marks the input neurons of hidden pairs, which start as loud as all the others together."""
    n_inputs = len(is_partner)
    network = Ensemble.random((n_inputs, *settings.widths, n_outputs), settings.members, "silu", FIRST_SCALE, runtime)
    network.first[runtime.tensor(is_partner)] *= n_inputs**0.5
    return network


def _covariance(inputs: Tensor, shares: Tensor) -> Tensor:
    covariance = inputs.new_zeros(inputs.shape[1], inputs.shape[1])
    for rows, share in zip(inputs.split(COVARIANCE_ROWS), shares.split(COVARIANCE_ROWS), strict=True):
        covariance.addmm_(rows.T, rows * share[:, None])
    return covariance


def _copies(correlation: np.ndarray, owner: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The columns whose every neuron repeats one of a kept column, or of an earlier one that is no copy itself.

    In a spectrum each channel nearly repeats the one before it, while the first and the last differ a great deal.
    """
    seniority = np.where(np.isin(owner, kept), -1, owner)
    twins = (np.abs(correlation) > SAME) & (seniority < seniority[:, None])
    is_copy = np.zeros(len(owner), dtype=bool)
    for column in np.unique(owner[twins.any(axis=1)]):
        is_copy[owner == column] = (twins[owner == column] & ~is_copy).any(axis=1).all()
    return np.unique(owner[is_copy])
