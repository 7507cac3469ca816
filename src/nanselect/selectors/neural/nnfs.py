"""The NNFS selectors."""

from typing import ClassVar

from nanselect.selectors.base import Keep, Seed, Selector, Size
from nanselect.selectors.problem import Problem, Ranking
from nanselect.tables.targets import Task


class NNFSSelector(Selector):
    """Ranks columns by the order in which a network in training can spare them. Without `y`, an autoencoder."""

    tasks: ClassVar[tuple[Task, ...]] = ("classification", "regression", "unsupervised")

    def __init__(
        self,
        k: Size = "auto",
        *,
        keep: Keep = None,
        task: str = "auto",
        device: str = "auto",
        progress: bool | str = "auto",
        random_state: Seed = None,
    ) -> None:
        super().__init__(k, keep=keep, task=task, random_state=random_state)
        self.device = device
        self.progress = progress

    def _rank(self, problem: Problem) -> Ranking:
        from nanselect.selectors.neural.pruning import rank_by_pruning
        from nanselect.selectors.neural.runtime import running

        with running(problem.seed, self.device, self.progress) as runtime:
            return rank_by_pruning(problem, runtime)


class NNFSAutoencoderSelector(NNFSSelector):
    """NNFS that always ignores `y`, and keeps the columns from which the table is best rebuilt."""

    tasks = ("unsupervised",)
