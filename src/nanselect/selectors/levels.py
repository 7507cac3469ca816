"""Keeping noise with many levels from winning in methods that give every level a chance of its own."""

from dataclasses import replace

import numpy as np

from nanselect.preprocessing.columns import Columns
from nanselect.selectors.problem import Problem
from nanselect.stats.matrices import ABSENT, dense

FEW_LEVELS = 4  # about the freedom that bins or splits give a number
FALSE_ALARMS = 0.01  # the share of noise columns that keep all their levels


def without_idle_levels(problem: Problem) -> Problem:
    """Text of many levels that says nothing alone keeps only its commonest levels, and the rest share one."""
    columns = problem.columns
    # Every text column has a code for a gap and one for rare levels, beside its own.
    crowded = np.setdiff1d(np.flatnonzero(columns.levels > FEW_LEVELS + 2), problem.kept)
    if not len(crowded) or problem.task == "unsupervised":
        return problem
    text = columns.select(crowded)
    found = problem.target.associate(
        text.values, levels=text.levels, weights=problem.repeats_if_weighted, groups=problem.groups
    )
    if not len(idle := crowded[found.shape.p_values > FALSE_ALARMS]):
        return problem
    values = dense(columns.values).copy()
    levels = columns.levels.copy()
    for column in idle:
        codes = values[:, column].astype(int)
        counts = np.bincount(codes, problem.repeats, levels[column])
        counts[ABSENT] = np.inf
        recoded = np.full(levels[column], FEW_LEVELS)
        recoded[np.argsort(-counts, kind="stable")[:FEW_LEVELS]] = np.arange(FEW_LEVELS)
        values[:, column] = recoded[codes]
        levels[column] = FEW_LEVELS + 1
    return replace(problem, columns=Columns(values, levels))
