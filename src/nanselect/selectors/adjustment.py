"""Ranking given the kept columns: the problem with what they already say taken out of it.

They are taken out twice. The target is made independent of them, which serves every kind of column. Their effect on
each numeric column is then removed, so that a real marker is not drowned by, say, its differences between sites.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import orth
from scipy.special import fdtri

from nanselect.preprocessing.columns import Columns
from nanselect.selectors.problem import Problem
from nanselect.stats.extremes import without_extremes
from nanselect.stats.matrices import column_blocks, dense, ratio
from nanselect.stats.scaling import Scaling
from nanselect.stats.survival import fit_cox
from nanselect.targets.survival import Survival

ROWS_PER_TERM = 15  # so that fitting the kept columns uses up little of the evidence
MAX_TERMS = 120  # for all the kept numbers together: the cost grows with their square
MAX_KNOTS = 20  # of one curve
PENALTY = 0.1  # a prior of about 3 on each term's log odds or log hazard: enough only to keep them finite
# A class counts as at least this share of its usual frequency. Otherwise one class that the kept columns pick out
# exactly would take all weight from the rows that tell the other classes apart.
RAREST = 0.05
AFFECTED_LEVEL = 0.01  # a column that the kept ones explain no better than this chance is left exactly as it is
FITTING_STEPS = 12  # of conjugate gradients; one is exact for a column without gaps
EXPLAINED_WHOLE = 1e-6  # a column with a smaller share of its variance left holds only rounding error
DECIMALS = 9  # kept of a standardised residual


def given_kept(problem: Problem) -> Problem:
    """The problem in which only what a column adds to the kept ones relates it to the target."""
    if not len(problem.kept):
        return problem
    terms = _terms(problem.columns.select(problem.kept))
    problem = _with_independent_target(problem, terms)
    if not isinstance(problem.columns.values, np.ndarray):
        return problem  # residuals would fill a sparse table
    return replace(problem, columns=_residual_columns(problem, terms))


def _terms(kept: Columns) -> np.ndarray:
    """Inputs from 0 to 1 that span the kept columns' effects: a curve for a number, and an indicator for a level."""
    n_affordable = max(2, min(kept.n_rows // ROWS_PER_TERM, MAX_TERMS) // kept.n_columns)
    terms = [np.ones(kept.n_rows)]
    for column, n_levels in zip(dense(kept.values).T.astype(float), kept.levels, strict=True):
        is_gap = np.isnan(column)
        knots = np.unique(column[~is_gap])
        # A number with few values may be a code, such as a site's, so each value gets a term of its own.
        if not n_levels and len(knots) > n_affordable:
            column = without_extremes(column)
            n_knots = min(n_affordable, MAX_KNOTS, max(2, round(np.cbrt(kept.n_rows))))
            knots = np.unique(np.nanquantile(column, np.linspace(0, 1, n_knots)))
        terms += [np.nan_to_num(np.interp(column, knots, peak)) * ~is_gap for peak in np.eye(len(knots))]
        if is_gap.any():
            terms.append(is_gap)
    return np.column_stack(terms)


def _with_independent_target(problem: Problem, terms: np.ndarray) -> Problem:
    if not problem.target.varies():
        return problem
    if problem.task == "classification":
        return replace(problem, weights=_overlap_weights(problem, terms))
    if problem.task == "regression":
        root = np.sqrt(problem.repeats)
        coefficients = np.linalg.lstsq(terms * root[:, None], without_extremes(problem.y) * root)[0]
        return replace(problem, y=problem.y - terms @ coefficients)
    if problem.task == "survival":
        return replace(
            problem, known_risk=terms @ fit_cox(terms, Survival(problem.y).risk_sets(problem.repeats), PENALTY)
        )
    return problem


def _overlap_weights(problem: Problem, terms: np.ndarray) -> np.ndarray:
    """Row weights under which every class has the same mix of the kept columns (after Li and Li, 2019).

    Rows weigh most where the kept columns leave the class in doubt.
    """
    from sklearn.linear_model import LogisticRegression

    weights = problem.repeats
    shares = np.bincount(problem.y, weights) / weights.sum()
    model = LogisticRegression(C=1 / PENALTY, max_iter=1000).fit(terms, problem.y, weights)
    surprise = 1 / np.maximum(model.predict_proba(terms) / shares, RAREST)
    return weights * surprise[np.arange(len(weights)), problem.y] / (surprise @ shares)


def _residual_columns(problem: Problem, terms: np.ndarray) -> Columns:
    """Numbers less the kept columns' effect on them, in their own units, about their own mean and with their gaps."""
    columns = problem.columns
    root = np.sqrt(problem.repeats)[:, None]
    basis = orth(terms * root)
    is_free = (columns.levels == 0) & ~np.isin(np.arange(columns.n_columns), problem.kept)
    values = columns.values.copy()
    for span, block in column_blocks(values):
        observed = ~np.isnan(block)
        scaling = Scaling.standard(block, problem.repeats)
        scaled = scaling.apply(block, np.float64) * root
        residuals = _residuals_on_observed(basis, scaled, observed)
        left = ratio((residuals**2).sum(axis=0), (scaled**2).sum(axis=0))
        residuals[:, left < EXPLAINED_WHOLE] = 0
        affected = is_free[span] & _is_beyond_chance(left, basis.shape[1] - 1, observed.sum(axis=0))
        # Rounding error follows the weights, and so the class. Left in, it would break ties in the target's favour.
        residuals = (residuals / root).round(DECIMALS)
        np.copyto(block, residuals * scaling.spread + scaling.offset, where=observed & affected)
    return Columns(values, columns.levels)


def _residuals_on_observed(basis: np.ndarray, values: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Least-squares residuals of each column on its own observed rows, for an orthonormal `basis`. Gaps are 0."""
    residuals = values.copy()
    gradient = basis.T @ residuals
    direction = gradient
    negligible = np.finfo(float).eps * (values**2).sum(axis=0)
    for _ in range(FITTING_STEPS):
        steepness = (gradient**2).sum(axis=0)
        if (is_done := steepness <= negligible).all():
            break
        change = (basis @ direction) * observed
        residuals -= change * ratio(steepness * ~is_done, (change**2).sum(axis=0))
        gradient = basis.T @ residuals
        direction = gradient + direction * ratio((gradient**2).sum(axis=0), steepness)
    return residuals


def _is_beyond_chance(left: np.ndarray, n_terms: int, n_rows: np.ndarray) -> np.ndarray:
    """The F test of fits that leave these shares of the variance."""
    freedom = n_rows - n_terms - 1
    critical = fdtri(max(n_terms, 1), np.maximum(freedom, 1), 1 - AFFECTED_LEVEL)
    return (freedom > 0) & ((1 - left) * freedom > critical * left * n_terms)
