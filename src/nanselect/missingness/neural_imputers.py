"""A denoising autoencoder, and GAIN (Yoon, Jordon and van der Schaar, 2018)."""

import numpy as np
import torch
from torch import nn

from nanselect.stats.scaling import Scaling

BATCH = 128
DAE_WIDTH, DAE_STEPS, DAE_HIDING = 128, 600, 0.25
GAIN_WIDTH = 32  # narrow, or the generator learns to copy the observed cells and nothing about the others
GAIN_STEPS, GAIN_HINT, GAIN_FIT_WEIGHT = 1000, 0.9, 100


def estimate(values: np.ndarray, imputer: str, seed: int) -> np.ndarray:
    """An estimate of every cell of a standardised matrix."""
    observed = torch.from_numpy(~np.isnan(values)).float()
    # On the processor, in float32 and with its generator alone, whatever defaults the caller has given torch.
    with torch.random.fork_rng(devices=[]), torch.enable_grad(), torch.device("cpu"):
        torch.default_generator.manual_seed(seed)
        if imputer == "dae":
            return _denoise(torch.from_numpy(np.nan_to_num(values)).float().clamp(-10, 10), observed).numpy()
        unit = Scaling.unit(values)  # GAIN's generator ends in a sigmoid
        return _generate(torch.from_numpy(unit.apply(values)), observed).numpy() * unit.spread + unit.offset


def _network(n_inputs: int, width: int, n_columns: int) -> nn.Module:
    layers = [nn.Linear(n_inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(width, n_columns)).float()


def _masked_mean(losses: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return (losses * mask).sum() / mask.sum().clamp(min=1)


def _step(optimiser: torch.optim.Optimizer, loss: torch.Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


def _denoise(cells: torch.Tensor, observed: torch.Tensor) -> torch.Tensor:
    """Learn to restore observed cells that are hidden on purpose."""
    network = _network(cells.shape[1], DAE_WIDTH, cells.shape[1])
    optimiser = torch.optim.AdamW(network.parameters(), 3e-3, weight_decay=0.1, fused=True)
    for rows in torch.randint(len(cells), (DAE_STEPS, BATCH)):
        shown = observed[rows] * (torch.rand(BATCH, cells.shape[1]) > DAE_HIDING)
        restored = network(cells[rows] * shown / (1 - DAE_HIDING))
        _step(optimiser, _masked_mean((restored - cells[rows]) ** 2, observed[rows] - shown))
    return network(cells).detach()


def _generate(cells: torch.Tensor, observed: torch.Tensor) -> torch.Tensor:
    """A generator fills the gaps, while a critic, given a hint of the mask, tries to tell which cells it filled."""
    generator, critic = (_network(2 * cells.shape[1], GAIN_WIDTH, cells.shape[1]) for _ in range(2))
    generating, judging = (torch.optim.Adam(network.parameters(), fused=True) for network in (generator, critic))

    def generate(known: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return generator(torch.cat([known + (1 - mask) * 0.01 * torch.rand_like(known), mask], dim=1)).sigmoid()

    for rows in torch.randint(len(cells), (GAIN_STEPS, BATCH)):
        known, mask = cells[rows], observed[rows]
        unhinted = torch.rand_like(mask) > GAIN_HINT  # as published, the contest is over these cells alone
        hint = mask.masked_fill(unhinted, 0.5)
        generated = generate(known, mask)
        judged = torch.cat([known + (1 - mask) * generated, hint], dim=1)
        mistakes = nn.functional.binary_cross_entropy_with_logits(critic(judged.detach()), mask, reduction="none")
        _step(judging, _masked_mean(mistakes, unhinted))
        caught = (nn.functional.softplus(-critic(judged)) * (1 - mask) * unhinted).mean()
        _step(generating, caught + GAIN_FIT_WEIGHT * _masked_mean((generated - known) ** 2, mask))
    return generate(cells, observed).detach()
