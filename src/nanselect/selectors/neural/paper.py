"""NNFS as published: train one network, then rank each input by the weights attached to it."""

from typing import ClassVar

from nanselect.selectors.base import Keep, Seed, Selector, Size
from nanselect.selectors.problem import Problem, Ranking
from nanselect.tables.targets import Task


class PaperNNFSSelector(Selector):
    """NNFS as Bagherpour and Ebrahimi published it."""

    tasks: ClassVar[tuple[Task, ...]] = ("classification", "regression")

    def __init__(
        self,
        k: Size = "auto",
        *,
        depth: int = 2,
        width: int = 64,
        hidden_activation: str = "tanh",
        output_activation: str = "tanh",
        aggregate: str = "sum_abs",
        keep: Keep = None,
        task: str = "auto",
        device: str = "auto",
        progress: bool | str = "auto",
        random_state: Seed = None,
    ) -> None:
        super().__init__(k, keep=keep, task=task, random_state=random_state)
        self.depth = depth
        self.width = width
        self.hidden_activation = hidden_activation
        self.output_activation = output_activation
        self.aggregate = aggregate
        self.device = device
        self.progress = progress

    def _rank(self, problem: Problem) -> Ranking:
        from nanselect.selectors.neural.published import Design, rank_by_weights
        from nanselect.selectors.neural.runtime import running

        design = Design(self.depth, self.width, self.hidden_activation, self.output_activation, self.aggregate)
        with running(problem.seed, self.device, self.progress) as runtime:
            return rank_by_weights(problem, design, runtime)


class PaperAutoencoderSelector(PaperNNFSSelector):
    """The published autoencoder, which ignores `y`."""

    tasks = ("unsupervised",)
