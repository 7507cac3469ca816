"""The published method's training, and its aggregates of weights."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nanselect.errors import InputError
from nanselect.selectors.neural.network import ACTIVATIONS, Ensemble
from nanselect.selectors.neural.objectives import CrossEntropy, Objective, SquaredError
from nanselect.selectors.neural.preparation import pose_target, strongest
from nanselect.selectors.neural.rows import balance_classes, limit_rows, row_weights
from nanselect.selectors.neural.runtime import Runtime
from nanselect.selectors.neural.screening import MAX_DENSE_CELLS, Screening
from nanselect.selectors.neural.training import Batches, Trainer
from nanselect.selectors.options import one_of, whole_number
from nanselect.selectors.problem import Problem, Ranking
from nanselect.stats.matrices import Matrix
from nanselect.stats.scaling import Scaling

BATCH, PROBE_ROWS = 64, 1024
MIN_ROUND_STEPS, MAX_ROUNDS = 150, 12
TOLERANCE = 0.003  # a round that gains less than this share of the first loss halves the rate
HALVINGS = 3
FIRST_RATE, RATE = 0.15, 0.003
DECAY = 1.0
FIRST_SCALE = 0.1
MIN_ROOM, MAX_ROOM = 1000, 20_000
# The range that targets are stretched to, so that an output can reach them.
OUTPUT_RANGES = {"tanh": (-1.0, 1.0), "sigmoid": (0.0, 1.0), "linear": (-1.0, 1.0), "softmax": (0.0, 1.0)}


def _path_products(network: Ensemble) -> Tensor:
    onward = network.weights[-1][0].abs().sum(dim=0)
    for weight in network.weights[-2::-1]:
        onward = onward @ weight[0].abs()
    return network.first.abs() @ onward


AGGREGATES: dict[str, Callable[[Ensemble], Tensor]] = {
    "sum_abs": lambda network: network.first.abs().sum(dim=1),
    "norm": lambda network: torch.linalg.vector_norm(network.first, dim=1),
    "max_abs": lambda network: network.first.abs().amax(dim=1),
    "paths": _path_products,
}


@dataclass(frozen=True)
class Design:
    """The choices that the paper leaves open."""

    depth: int
    width: int
    hidden_activation: str
    output_activation: str
    aggregate: str

    def __post_init__(self) -> None:
        whole_number("depth", self.depth)
        whole_number("width", self.width)
        one_of("hidden_activation", self.hidden_activation, ACTIVATIONS)
        one_of("output_activation", self.output_activation, OUTPUT_RANGES)
        one_of("aggregate", self.aggregate, AGGREGATES)


def rank_by_weights(problem: Problem, design: Design, runtime: Runtime) -> Ranking:
    problem = limit_rows(problem)
    weights = row_weights(problem)
    entrants = _entrants(problem, weights, runtime)
    spread = problem.columns.select(entrants).one_hot()
    objective = _objective(problem, spread.values, design.output_activation, runtime)
    inputs = runtime.tensor(Scaling.unit(spread.values).apply(spread.values))
    sizes = (inputs.shape[1], *[design.width] * design.depth, objective.n_outputs)
    network = Ensemble.random(sizes, 1, design.hidden_activation, FIRST_SCALE, runtime)
    trainer = Trainer(network, objective, Batches(inputs, balance_classes(problem, weights), runtime))
    loss = _converge(trainer, max(MIN_ROUND_STEPS, len(weights) // BATCH), runtime)  # a round is at least an epoch
    scores = np.zeros(problem.columns.n_columns)
    np.maximum.at(scores, entrants[spread.owner], AGGREGATES[design.aggregate](network).cpu().numpy())
    return Ranking(
        scores,
        per_column={"feature_importances_": scores / scores.sum()},
        attributes={"loss_path_": np.array([[len(entrants), loss]]), "architecture_": network.widths},
    )


def _entrants(problem: Problem, weights: np.ndarray, runtime: Runtime) -> np.ndarray:
    """Every column, unless the table is too large to hold densely: then those with the most strength alone."""
    room = int(np.clip(MAX_DENSE_CELLS // len(weights), MIN_ROOM, MAX_ROOM))
    if problem.columns.n_columns <= room:
        return np.arange(problem.columns.n_columns)
    target = pose_target(problem, weights, MIN_ROOM, runtime)[1]
    return strongest(problem, Screening.of(problem.columns, target, weights).strength, room)


def _objective(problem: Problem, table: Matrix, activation: str, runtime: Runtime) -> Objective:
    if activation == "softmax" and problem.task != "classification":
        raise InputError(f"output_activation 'softmax' needs classes, but the task is {problem.task}.")
    if problem.task == "classification":
        targets = (problem.y[:, None] == np.arange(problem.n_classes)).astype(np.float32)
    else:
        values = table if problem.task == "unsupervised" else problem.y[:, None]
        targets = Scaling.unit(values).apply(values, gap=np.nan)
    low, high = OUTPUT_RANGES[activation]
    stretched = runtime.tensor(targets).mul_(high - low).add_(low)
    return CrossEntropy(stretched) if activation == "softmax" else SquaredError(stretched, activation)


def _converge(trainer: Trainer, round_steps: int, runtime: Runtime) -> float:
    """Train, halving the rates whenever the loss stalls. Returns the final loss."""
    rows, inputs = next(trainer.batches.draw(1, PROBE_ROWS))
    first_rate = FIRST_RATE / max(100, inputs.shape[1]) ** 0.5  # inputs are all positive, so their steps add up
    runtime.bar.total = round_steps * MAX_ROUNDS
    losses, halvings = [trainer.objective.loss(trainer.network.forward(inputs), rows)], 0
    while len(losses) <= MAX_ROUNDS and halvings < HALVINGS:
        trainer.train(round_steps, BATCH, first_rate / 2**halvings, RATE / 2**halvings, DECAY)
        losses.append(trainer.objective.loss(trainer.network.forward(inputs), rows))
        halvings += losses[-2] - losses[-1] < TOLERANCE * losses[0]
    return losses[-1]
