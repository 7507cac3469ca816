"""The published method's training and its aggregates of weights."""

from dataclasses import dataclass

import numpy as np

from nanselect.preprocessing.scaling import Scaling
from nanselect.selectors.neural.network import Ensemble
from nanselect.selectors.neural.objectives import SquaredError
from nanselect.selectors.neural.runtime import Runtime
from nanselect.selectors.neural.training import Batches, Trainer
from nanselect.selectors.problem import Problem, Ranking


@dataclass(frozen=True)
class Design:
    depth: int
    width: int
    hidden_activation: str
    output_activation: str
    aggregate: str


def rank_by_weights(problem: Problem, design: Design, runtime: Runtime) -> Ranking:
    spread = problem.columns.one_hot()
    raw = spread.values
    if problem.task != "unsupervised":
        raw = np.eye(problem.n_classes)[problem.y] if problem.n_classes else problem.y[:, None]
    targets = Scaling.unit(raw).apply(raw, gap=np.nan)
    inputs = runtime.tensor(Scaling.unit(spread.values).apply(spread.values))
    sizes = (inputs.shape[1], *[design.width] * design.depth, targets.shape[1])
    network = Ensemble.random(sizes, 1, design.hidden_activation, 0.1, runtime)
    shares = np.ones(len(targets)) if problem.weights is None else problem.weights
    objective = SquaredError(runtime.tensor(targets), design.output_activation)
    Trainer(network, objective, Batches(inputs, shares, 0.0, runtime), True).train(1000, 64, 0.003, 0.003, 0.1)
    weights = network.first.abs().sum(1).cpu().numpy()
    scores = np.bincount(spread.owner, weights) / np.bincount(spread.owner)
    return Ranking(
        scores,
        per_column={"feature_importances_": scores / scores.sum()},
        attributes={"architecture_": network.widths},
    )
