"""Mini-batch training of an ensemble."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from nanselect.selectors.neural.network import Ensemble
from nanselect.selectors.neural.objectives import Objective
from nanselect.selectors.neural.runtime import Runtime

MOMENTUM, MEMORY = 0.9, 0.99  # how much of Adam's first and second moments outlasts a step
NOISE_SLACK = 1 << 16


class Adam:
    """Adam with decoupled decay. With `shared`, one second moment serves all weights, so weak ones stay small."""

    def __init__(self, weights: Tensor, shared: bool = False) -> None:
        self.velocity = torch.zeros_like(weights)
        self.power = weights.new_zeros(() if shared else weights.shape)
        self.shared, self.steps = shared, 0

    def step(self, weights: Tensor, gradient: Tensor, rate: float, decay: float = 0.0) -> None:
        self.steps += 1
        self.velocity.lerp_(gradient, 1 - MOMENTUM)
        rate_now = rate * (1 - MEMORY**self.steps) ** 0.5 / (1 - MOMENTUM**self.steps)
        if self.shared:
            flat = gradient.view(-1)
            self.power.lerp_(flat.dot(flat) / len(flat), 1 - MEMORY)
        else:
            self.power.mul_(MEMORY).addcmul_(gradient, gradient, value=1 - MEMORY)
        if decay:
            weights.mul_(1 - rate * decay)
        weights.addcmul_(self.velocity, (self.power + 1e-12).rsqrt_(), value=-rate_now)


class Batches:
    """Rows of `inputs`, drawn in proportion to `shares`, with Gaussian noise of deviation `noise` added."""

    def __init__(self, inputs: Tensor, shares: np.ndarray, noise: float, runtime: Runtime) -> None:
        self.inputs, self.noise, self.runtime = inputs, noise, runtime
        self._cumulative = np.cumsum(shares) / shares.sum()
        self._pool = inputs.new_empty(0)

    def draw(self, count: int, size: int) -> Iterator[tuple[Tensor, Tensor]]:
        """`count` pairs of row numbers and their inputs."""
        rng, cells = self.runtime.rng, size * self.inputs.shape[1]
        # Evenly spaced draws visit each row as often as its share asks, like epochs do for equal shares.
        places = (np.arange(count * size) + rng.random()) / (count * size)
        drawn = np.searchsorted(self._cumulative[:-1], places, side="right")
        # Fresh noise would cost more than the step, so each batch reads one pool from a random offset.
        if self.noise and len(self._pool) < cells + NOISE_SLACK:
            self._pool = self.runtime.normal(cells + NOISE_SLACK)
        batches = self.runtime.tensor(rng.permutation(drawn)).view(count, size)
        for rows, start in zip(batches, rng.integers(NOISE_SLACK, size=count).tolist(), strict=True):
            inputs = self.inputs.index_select(0, rows)
            if self.noise:
                inputs.add_(self._pool[start : start + cells].view_as(inputs), alpha=self.noise)
            yield rows, inputs


class Trainer:
    """An ensemble with its data and optimisers."""

    def __init__(self, network: Ensemble, objective: Objective, batches: Batches, shared_moment: bool) -> None:
        self.network, self.objective, self.batches = network, objective, batches
        self.first_optimiser, self.rest_optimiser = Adam(network.first, shared_moment), Adam(network.rest)

    def train(self, steps: int, size: int, first_rate: float, rate: float, decay: float, pull: float = 0.0) -> None:
        """`pull` shortens each input neuron's row of weights by that much a step, as a group lasso does."""
        network = self.network
        for rows, inputs in self.batches.draw(steps, size):
            first, rest = network.gradients(inputs, self.objective.error(network.forward(inputs), rows))
            self.first_optimiser.step(network.first, first, first_rate, 0.0 if pull else decay)
            self.rest_optimiser.step(network.rest, rest, rate, decay)
            if pull:
                lengths = torch.linalg.vector_norm(network.first, dim=1, keepdim=True)
                network.first.mul_(1 - pull / lengths.clamp_(min=pull))
        self.batches.runtime.bar.update(steps)

    def keep_inputs(self, neurons: Tensor) -> None:
        self.network.first = self.network.first.index_select(0, neurons)
        self.first_optimiser.velocity = self.first_optimiser.velocity.index_select(0, neurons)
        self.batches.inputs = self.batches.inputs.index_select(1, neurons)
