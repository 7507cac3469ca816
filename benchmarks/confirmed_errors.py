"""False discoveries and power of the `confirmed` selector, on simulated studies with a planted truth.

    python benchmarks/confirmed_errors.py                       # every kind of study, 100 tables of each
    python benchmarks/confirmed_errors.py rare_class time -n 20

Each table has 60 columns, in blocks of five that correlate at 0.6, with 20% of cells missing. Six columns, in separate
blocks, make the target: four by a line, one by a step and one by a bend. All figures are in %, at a level of 10%.

    false      confirmed columns that are outside the six blocks, as a share of those confirmed
    strict     the same for columns that are not planted and name no planted look-alike. With gaps this overstates the
               error, since a neighbour does add where the planted column is missing
    power      planted columns that were confirmed, or named as a look-alike
    related    columns outside the six blocks, as a share of those with `q_related_` under the level
    noise      tables in which anything was confirmed, when the target has the same structure but no planted column
    noise_rel  the same for `q_related_`
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import signal, special, stats

from nanselect import make_selector

FDR = 0.1
N_COLUMNS = 60
BLOCK = 5
PLANTED = np.arange(6) * BLOCK


@dataclass(frozen=True)
class Kind:
    target: str = "quantity"
    rows: int = 400
    dependence: str = ""  # shared by the columns and the target's error
    unit_size: int = 8  # the rows of a subject, or of a moment
    columns: str = "numbers"
    gaps: str = "random"
    weighted: bool = False
    adjusted: bool = False


SUBJECTS = Kind(dependence="subjects", rows=800)
KINDS = {
    "quantity": Kind(),
    "few_rows": Kind(rows=60),
    "skewed": Kind("skewed"),
    "two_classes": Kind("two"),
    "four_classes": Kind("four", rows=600),
    "rare_class": Kind("rare", rows=1000),
    "rare_class_sparse": Kind("rare", rows=1000, columns="sparse", gaps="none"),
    "survival": Kind("survival"),
    "text": Kind(columns="text"),
    "gaps_by_value": Kind(gaps="value"),
    "subjects": SUBJECTS,
    "subject_labels": replace(SUBJECTS, target="subject", unit_size=4),
    "subjects_two_classes": replace(SUBJECTS, target="two"),
    "subjects_text": replace(SUBJECTS, columns="text"),
    "six_sites": replace(SUBJECTS, rows=600, unit_size=100),
    "time": Kind(dependence="time", rows=600),
    "random_walks": Kind(dependence="walk", rows=600),
    "subjects_in_time": Kind(dependence="series", rows=800, unit_size=40),
    "shared_moments": Kind(dependence="moments", rows=800, unit_size=20),
    "short_series": Kind(dependence="series", rows=800, unit_size=4),
    "panel": Kind(dependence="panel", rows=800, unit_size=20),
    "weights": Kind(weighted=True, rows=800),
    "adjusted": Kind(adjusted=True),
}


def draw(kind: Kind, rng: np.random.Generator, width: int) -> np.ndarray:
    """Independent columns of unit variance, whose rows depend on one another as the kind says."""
    fresh = rng.normal(size=(kind.rows, width))
    if kind.dependence in ("subjects", "moments"):
        shared = rng.normal(size=(kind.rows // kind.unit_size, width)).repeat(kind.unit_size, axis=0)
        return 0.8 * shared + 0.6 * fresh
    if kind.dependence == "panel":  # each subject's own series, and shocks that all subjects share
        shocks = np.tile(rng.normal(size=(kind.unit_size, width)), (kind.rows // kind.unit_size, 1))
        return 0.8 * draw(replace(kind, dependence="series"), rng, width) + 0.6 * shocks
    if kind.dependence:
        length = kind.unit_size if kind.dependence == "series" else kind.rows
        memory = 1.0 if kind.dependence == "walk" else 0.9
        series = signal.lfilter([1], [1, -memory], fresh.reshape(-1, length, width), axis=1)
        return stats.zscore(series.reshape(-1, width))
    return fresh


def outcome(kind: Kind, effects: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    index = effects.sum(axis=1) / 1.6 + draw(kind, rng, 1)[:, 0]
    match kind.target:
        case "skewed":
            return np.exp(index / 1.5)
        case "two":
            return index > 0
        case "four":
            return (np.c_[effects.reshape(-1, 3, 2).sum(axis=2), np.zeros(kind.rows)] + draw(kind, rng, 4)).argmax(1)
        case "rare":
            return index > np.quantile(index, 0.96)
        case "subject":
            return index.reshape(-1, kind.unit_size).mean(axis=1).repeat(kind.unit_size) > 0
        case "survival":
            death = rng.exponential(np.exp(-effects.sum(axis=1) / 2))
            lost = rng.exponential(2, kind.rows)
            return np.rec.fromarrays([death < lost, np.minimum(death, lost)], names="event,time")
    return index


def select(kind: Kind, seed: int, strength: float):
    rng = np.random.default_rng([seed, int(strength)])
    factors = draw(kind, rng, N_COLUMNS // BLOCK).repeat(BLOCK, axis=1)
    values = 0.6**0.5 * factors + 0.4**0.5 * draw(kind, rng, N_COLUMNS)
    if kind.columns == "sparse":
        values = (values > stats.norm.isf(np.resize([0.1, 0.005, 0.01, 0.02, 0.05], N_COLUMNS))).astype(float)
    effects = values[:, PLANTED].copy()
    effects[:, 4] = np.sign(effects[:, 4])
    effects[:, 5] = np.abs(effects[:, 5])
    effects = strength * stats.zscore(effects)
    site = rng.integers(8, size=kind.rows)
    if kind.adjusted:  # the site shifts the target and every column
        effects += rng.normal(size=8)[site, None] / 2
        values += rng.normal(size=(8, N_COLUMNS))[site]
    y = outcome(kind, effects, rng)

    chances = {"none": 0, "random": 0.2, "value": special.expit(2 * values - 2)}[kind.gaps]
    frame = pd.DataFrame(np.where(rng.random(values.shape) < chances, np.nan, values)).add_prefix("x")
    if kind.columns == "text":
        for place, name in enumerate(frame.columns[::2]):
            frame[name] = pd.qcut(frame[name], (2, 4, 8, 30)[place % 4]).astype("str")
    if kind.adjusted:
        frame["site"] = pd.Categorical(site)
    units = np.arange(kind.rows) // kind.unit_size
    visits = np.arange(kind.rows) % kind.unit_size
    times = {"": None, "subjects": None, "moments": units, "series": visits, "panel": visits}
    return make_selector("confirmed", fdr=FDR, keep="site" if kind.adjusted else None, random_state=seed).fit(
        frame,
        y,
        groups=units if kind.dependence in ("subjects", "series", "panel") else None,
        time=times.get(kind.dependence, np.arange(kind.rows)),
        sample_weight=np.ceil(100 * rng.lognormal(size=kind.rows)) if kind.weighted else None,
    )


def measure(kind: Kind, seed: int) -> dict[str, float]:
    planted = select(kind, seed, strength=1)
    noise = select(kind, seed, strength=0)
    claims = [{lead, *alike} for lead, alike in planted.look_alikes_.items()]
    related = np.flatnonzero(planted.q_related_ < FDR)
    first_unrelated = len(PLANTED) * BLOCK
    return {
        "false": sum(min(claim) >= first_unrelated for claim in claims) / max(len(claims), 1),
        "strict": sum(claim.isdisjoint(PLANTED) for claim in claims) / max(len(claims), 1),
        "power": np.isin(PLANTED, [column for claim in claims for column in claim]).mean(),
        "related": (related >= first_unrelated).sum() / max(len(related), 1),
        "noise": bool(noise.look_alikes_),
        "noise_rel": (noise.q_related_ < FDR).any(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kinds", nargs="*", default=list(KINDS), help=", ".join(KINDS))
    parser.add_argument("-n", "--tables", type=int, default=100)
    parser.add_argument("--complete", action="store_true", help="leave no gaps, so that `strict` is the true error")
    arguments = parser.parse_args()
    for name in arguments.kinds:
        kind = replace(KINDS[name], gaps="none") if arguments.complete else KINDS[name]
        means = 100 * pd.DataFrame(measure(kind, seed) for seed in range(arguments.tables)).mean()
        print(f"{name:22}", *(f"{figure} {mean:5.1f} " for figure, mean in means.items()), flush=True)


if __name__ == "__main__":
    main()
