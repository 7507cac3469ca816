"""A search in progress: the subsets that it has been through, and its moves from one to the next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from nanselect.selectors.adjustment import given_kept
from nanselect.selectors.filters.linear import explained_share
from nanselect.selectors.problem import Problem
from nanselect.selectors.search.scorer import Subset, SubsetScorer

CANDIDATES_AT_ONCE = 4096


class Visit(NamedTuple):
    columns: Subset
    score: float


@dataclass
class Walk:
    """A search in progress. Every subset holds the kept columns, and lists its columns in the order they came."""

    problem: Problem
    score: SubsetScorer
    path: list[Visit] = field(default_factory=list)
    best: dict[int, Visit] = field(default_factory=dict)  # by size

    @cached_property
    def kept(self) -> Subset:
        return tuple(self.problem.kept.tolist())

    @cached_property
    def free(self) -> Subset:
        """The columns that are the search's to choose."""
        return tuple(np.setdiff1d(np.arange(self.problem.columns.n_columns), self.kept).tolist())

    @cached_property
    def relevance(self) -> np.ndarray:
        return explained_share(given_kept(self.problem))

    @property
    def fewest(self) -> int:
        return max(1, len(self.kept))

    def best_of(self, subsets: Iterator[Subset]) -> Visit:
        """The first of the subsets that score highest."""
        best = Visit((), -np.inf)
        while batch := list(islice(subsets, CANDIDATES_AT_ONCE)):
            scores = self.score(batch)
            if scores.max() > best.score or not best.columns:
                best = Visit(batch[scores.argmax()], float(scores.max()))
        return best

    def at(self, subset: Subset) -> Visit:
        return self.best_of(iter([subset]))

    def move(self, subset: Subset, change: int, jointly: bool = True) -> Visit:
        """The best subset with `change` columns more, or fewer if it is negative.

        `jointly` tries every block of that many columns; otherwise the block is those that do best singly.
        """
        present = set(subset)
        movable = [column for column in self.free if (column in present) == (change < 0)]

        def moved(block: Sequence[int]) -> Subset:
            return (*subset, *block) if change > 0 else tuple([column for column in subset if column not in block])

        if jointly:
            return self.best_of(map(moved, combinations(movable, abs(change))))
        singly = self.score([moved([column]) for column in movable])
        return self.at(moved([movable[place] for place in np.argsort(-singly, kind="stable")[: abs(change)]]))

    def improves(self, visit: Visit) -> bool:
        """Whether it beats every subset of its size considered so far."""
        return len(visit.columns) not in self.best or visit.score > self.best[len(visit.columns)].score

    def consider(self, visit: Visit) -> None:
        """Let it be the answer, if no better one turns up."""
        if self.improves(visit):
            self.best[len(visit.columns)] = visit

    def go(self, visit: Visit) -> Subset:
        """Add a visit to the path."""
        self.consider(visit)
        self.path.append(visit)
        return visit.columns
