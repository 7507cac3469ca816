"""Signs that the target has leaked into the columns. These only ever warn."""

import numpy as np
import pandas as pd

from nanselect.tables.audit.profile import Profile, standardised
from nanselect.tables.blocks import number_blocks
from nanselect.tables.names import listing
from nanselect.targets.inference import LabelledTarget

MAX_DETERMINING = 4
MAX_SEARCHED = 300  # columns tried in combination
SEARCH_ROWS = 3000
FEW_VALUES = 30
MIN_GAPS = 5
MIN_EXPLAINED = 0.03  # weaker absence is left to the selectors, without a warning
FALSE_ALARM = 1e-4  # the chance of any warning on a table without a leak


def find_determining(profile: Profile, usable: np.ndarray, target: LabelledTarget, n_units: int) -> list[int]:
    """The fewest columns found from which the target follows exactly, among `n_units` independent subjects."""
    rows = np.flatnonzero(target.labelled)
    sample = np.sort(np.random.default_rng(0).permutation(len(rows))[:SEARCH_ROWS])
    numeric = np.flatnonzero(usable & (profile.kinds == "number") & (profile.gaps == 0))
    closeness = _correlations(profile, numeric, rows[sample], target.target.values[sample])
    ranked = numeric[np.argsort(-closeness, kind="stable")]
    few = ranked[profile.whole[ranked] & (profile.high - profile.low < FEW_VALUES)[ranked]]
    categories = np.r_[np.flatnonzero(usable & (profile.kinds == "other")), few][:MAX_SEARCHED]
    # Among many columns, some will fit a few rows by luck.
    needed = np.log(max(usable.sum(), 1)), -np.log(FALSE_ALARM)
    found = [
        _ordering_column(profile, ranked[:5], target, n_units, sum(needed)),
        _spelling_columns(profile, categories, target, sample, n_units, needed),
        _summing_columns(profile, ranked[:MAX_SEARCHED], target, sample) if target.target.task == "regression" else [],
    ]
    return sorted(min(found, key=lambda columns: len(columns) or np.inf))


def _correlations(profile: Profile, positions: np.ndarray, rows: np.ndarray, y: np.ndarray) -> np.ndarray:
    centred, parts = standardised(y[:, None].astype(float))[:, 0], [np.empty(0)]
    for _, values in number_blocks(profile.frame, positions):
        values = values if len(rows) == len(values) else values[rows]
        with np.errstate(all="ignore"):
            parts.append(np.abs(centred @ values) / values.std(axis=0))
    return np.nan_to_num(np.concatenate(parts), posinf=0)


def _ordering_column(
    profile: Profile, positions: np.ndarray, target: LabelledTarget, n_units: int, needed: float
) -> list[int]:
    """A column of which the target is a rising or falling function: its logarithm, say, or a cut into classes."""
    shares = np.unique(target.target.values, return_counts=True)[1] / len(target.target.values)
    if -n_units * (shares @ np.log(shares)) < needed + np.log(n_units) + (target.target.task == "classification") * len(
        shares
    ):
        return []
    for position in positions.tolist():
        values = profile.frame.iloc[:, position].to_numpy(float)[target.labelled]
        for part in slice(SEARCH_ROWS), slice(None):  # most fail on the first rows
            order = np.argsort(values[part])
            steps = np.diff(target.target.values[part][order])
            monotone = (steps >= 0).all() or (steps <= 0).all()
            in_bands = target.target.task == "classification" and np.count_nonzero(steps) < len(target.target.names)
            if not (monotone or in_bands) or steps[np.diff(values[part][order]) == 0].any():
                break
        else:
            return [position]
    return []


def _spelling_columns(
    profile: Profile,
    positions: np.ndarray,
    target: LabelledTarget,
    sample: np.ndarray,
    n_units: int,
    needed: tuple[float, float],
) -> list[int]:
    """Categories whose every combination has one target value, found greedily and then pruned."""
    y = pd.factorize(target.target.values)[0]
    rows = np.flatnonzero(target.labelled)
    numeric = positions[profile.kinds[positions] == "number"]
    columns = dict(
        zip(
            numeric.tolist(), (profile.numbers(numeric, rows[sample]) - profile.low[numeric]).astype(int).T, strict=True
        )
    )
    columns |= {
        p: profile.levels(p)[rows[sample]] + 1
        for p in positions.tolist()
        if p in profile.codes and profile.high[p] < n_units / 5
    }

    def doubt(cells: np.ndarray, labels: np.ndarray) -> float:
        """The entropy of the labels within cells, raised for the cells that are too small to show any."""
        sizes, joint = np.bincount(pd.factorize(cells)[0]), np.bincount(_cross(cells, labels))
        return float(sizes @ np.log(sizes) - joint @ np.log(joint) + len(sizes) / 2)

    def determine(chosen: list[int], among: np.ndarray | slice) -> bool:
        cells = np.zeros(len(y[among]), dtype=int)
        for position in chosen:
            cells = _cross(cells, columns[position] if among is sample else profile.levels(position)[rows] + 1)
        n_cells, agreement = cells.max() + 1, np.sum((np.bincount(y) / len(y)) ** 2)
        surprise = (n_units - n_cells) * -np.log(agreement)
        exact = _cross(cells, y[among]).max() == cells.max()
        return exact and n_cells <= n_units / 4 and surprise > len(chosen) * needed[0] + needed[1] + n_cells

    chosen: list[int] = []
    cells = np.zeros(len(sample), dtype=int)
    while len(chosen) < min(MAX_DETERMINING, len(columns)):
        chosen.append(
            min(
                (p for p in columns if p not in chosen),
                key=lambda p: doubt(cells + columns[p] * len(sample), y[sample]),
            )
        )
        cells = _cross(cells, columns[chosen[-1]])
        if determine(chosen, sample) and determine(chosen, slice(None)):
            for position in list(chosen):
                if determine(rest := [other for other in chosen if other != position], slice(None)):
                    chosen = rest
            return chosen
    return []


def _cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return pd.factorize(first * (second.max() + 1) + second)[0]


def _summing_columns(profile: Profile, positions: np.ndarray, target: LabelledTarget, sample: np.ndarray) -> list[int]:
    """Columns of which the target is a weighted sum, as a total is of its parts."""
    if len(sample) < 30:
        return []
    values = standardised(profile.numbers(positions, np.flatnonzero(target.labelled)[sample]))
    rest = standardised(target.target.values[sample, None])[:, 0]
    chosen: list[int] = []
    for _ in range(min(MAX_DETERMINING, len(positions))):
        lengths = (values**2).sum(axis=0)
        chosen.append(int(np.argmax((rest @ values) ** 2 / np.where(lengths > 1e-9, lengths, np.inf))))
        direction = values[:, chosen[-1]] / np.sqrt(max(lengths[chosen[-1]], 1e-9))
        rest, values = rest - direction * (direction @ rest), values - np.outer(direction, direction @ values)
        if np.mean(rest**2) < 1e-8:
            parts = standardised(profile.numbers(positions[chosen], np.flatnonzero(target.labelled)[sample]))
            weights = np.linalg.lstsq(parts, standardised(target.target.values[sample, None])[:, 0])[0]
            return positions[chosen][np.abs(weights) > 1e-4].tolist()
    return []


def describe_absence(
    profile: Profile, usable: np.ndarray, target: LabelledTarget, groups: np.ndarray | None
) -> list[str]:
    """A warning about the columns whose gaps alone say much about the target."""
    from scipy.special import chdtri

    if not len(positions := np.flatnonzero(usable & (profile.gaps >= MIN_GAPS))):
        return []
    sample = np.sort(np.random.default_rng(0).permutation(len(target.target.values))[:50_000])
    rows, y = np.flatnonzero(target.labelled)[sample], target.target.values[sample]
    if target.target.task == "classification":
        members = y[:, None] == np.argsort(-np.bincount(y), kind="stable")[: min(len(np.unique(y)), 50)]
        basis, freedom = (members - members.mean(axis=0)) / np.sqrt(members.mean(axis=0)), max(members.shape[1] - 1, 1)
    else:
        basis, freedom = standardised(pd.DataFrame(y).rank().to_numpy()), 1

    def explained(absent: np.ndarray) -> np.ndarray:
        """The share of the gaps' variance that the target explains. Times the rows, it is chi-squared by chance."""
        share = absent.mean(axis=0)
        enough = np.minimum(share, 1 - share) * len(rows) >= MIN_GAPS
        return enough * ((basis.T @ absent / len(rows)) ** 2).sum(axis=0) / np.maximum(share * (1 - share), 1e-12)

    strength = np.zeros(len(usable))
    for part, values in number_blocks(profile.frame, positions[profile.kinds[positions] == "number"]):
        strength[part] = explained(np.isnan(values if len(rows) == len(values) else values[rows]))
    for position in positions[profile.kinds[positions] == "other"].tolist():
        strength[position] = explained(profile.codes[position][rows] < 0)
    n_units = len(rows) if groups is None else len(np.unique(groups[rows]))
    bar = max(chdtri(freedom, FALSE_ALARM / len(positions)) / n_units, MIN_EXPLAINED)
    if not len(telling := np.argsort(-strength, kind="stable")[: np.sum(strength > bar)]):
        return []
    return [
        f"Absence predicts the target in {listing(profile.frame.columns[telling])}: "
        f"{_absence_example(profile.frame.iloc[:, telling[0]], target)}. "
        "Check that values will be missing for the same reasons when you come to predict."
    ]


def _absence_example(column: pd.Series, target: LabelledTarget) -> str:
    absent = column.isna().to_numpy()[target.labelled]
    lacking, parts = (
        f"the {absent.sum():,} rows that lack {column.name!r}",
        (target.target.values[absent], target.target.values[~absent]),
    )
    if target.target.task == "regression":
        return f"its median is {np.median(parts[0]):,.6g} in {lacking}, and {np.median(parts[1]):,.6g} in the rest"
    inside, outside = (np.bincount(part, minlength=len(target.target.names)) / len(part) for part in parts)
    top = np.argmax(inside - outside)
    share = "all" if inside[top] == 1 else f"{min(inside[top], 0.99):.0%}"
    return (
        f"{share} of {lacking} are in class {str(target.target.names[top])!r}, against {outside[top]:.0%} of the rest"
    )
