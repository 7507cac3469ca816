"""Where a fit runs, and what it shows while it does."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from nanselect.errors import InputError
from nanselect.selectors.options import progress_bar


@dataclass(frozen=True)
class Runtime:
    """One fit's device, its only source of randomness, and its progress bar, which counts training steps."""

    device: torch.device
    rng: np.random.Generator
    bar: tqdm

    def tensor(self, values: np.ndarray) -> torch.Tensor:
        """Floats become float32. On a CPU the tensor may share the array's memory."""
        dtype = np.float32 if values.dtype.kind == "f" else values.dtype
        return torch.from_numpy(np.ascontiguousarray(values, dtype)).to(self.device)

    def normal(self, *shape: int) -> torch.Tensor:
        return self.tensor(self.rng.standard_normal(shape, dtype=np.float32))

    def signs(self, *shape: int) -> torch.Tensor:
        """Random -1 and 1: the same mean and variance as `normal`, at a fraction of the time."""
        return self.tensor(self.rng.integers(2, size=shape, dtype=bool)).float().mul_(2).sub_(1)


@contextmanager
def running(seed: int, device: str = "cpu", progress: bool | str = False) -> Iterator[Runtime]:
    """Run on one thread, since the order of a sum, and so the ranking, would otherwise vary with the thread count."""
    chosen = find_device(device)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with (
            threadpool_limits(1, "blas"),
            torch.inference_mode(),
            progress_bar(progress, "NNFS", "step") as bar,
        ):
            yield Runtime(chosen, np.random.default_rng(seed), bar)
    finally:
        torch.set_num_threads(threads)


def find_device(name: str) -> torch.device:
    if name == "auto":
        # A fit is thousands of tiny steps, and a GPU would cost each worker a context and each seed its one answer.
        return torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise InputError(f"device {name!r} is not available. Use 'auto', 'cpu' or a GPU such as 'cuda:0'.") from error
