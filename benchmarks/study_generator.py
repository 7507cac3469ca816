"""Seeded studies whose rows depend on one another in a known way, under random names, orders and sizes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

SYLLABLES = ["ka", "lo", "mi", "ren", "tu", "vas", "po", "zel", "qui", "bra", "ný", "sö"]


@dataclass(frozen=True)
class Study:
    kind: str
    has_signal: bool
    frame: pd.DataFrame
    target: str
    specified: pd.DataFrame  # the same rows, with a column for any structure that `frame` does not name
    settings: dict  # what a user who knew the structure would set


class Draft:
    """Columns and a hidden number from which the target is made, with what a user would have to know about them."""

    def __init__(self, rng, has_signal):
        self.rng = rng
        self.has_signal = has_signal
        self.n_columns = int(rng.choice([12, 25, 60]))
        self.labels = {}  # role: a column that is not a measurement
        self.truth = {}  # "groups" or "time": codes
        self.may_shuffle = True
        self.may_classify = True

    def normal(self, n_rows):
        return self.rng.normal(size=(n_rows, self.n_columns))

    def outcome(self, values):
        signal = values[:, :3].sum(axis=1) / values[:, :3].sum(axis=1).std()
        return 2 * self.has_signal * signal + self.rng.normal(size=len(values))

    def spell(self, codes):
        """Codes as a laboratory might write them."""
        numbers = self.rng.permutation(5 * codes.max() + 5)[codes] + 100 if self.rng.random() < 0.5 else codes + 1
        return numbers if self.rng.random() < 0.4 else np.array([f"K{number:04}" for number in numbers])


def subjects(draft):
    rng = draft.rng
    n_subjects = rng.integers(30, 80)
    sizes = rng.integers(2, 8, n_subjects) if rng.random() < 0.5 else np.full(n_subjects, rng.integers(3, 7))
    subject = np.repeat(np.arange(n_subjects), sizes)
    traits = draft.normal(n_subjects)
    is_trait = (np.arange(draft.n_columns) < 6) | (rng.random(draft.n_columns) < rng.uniform(0.3, 1))
    values = np.where(
        is_trait, traits[subject] + rng.uniform(0.2, 0.5) * draft.normal(len(subject)), draft.normal(len(subject))
    )
    naming = rng.choice(["column", "column", "stem", "none"])
    if naming == "column":
        draft.labels["subject"] = draft.spell(subject)
    elif naming == "stem":
        visit = np.arange(len(subject)) - np.searchsorted(subject, subject)
        pattern = rng.choice(["S{:02}{}", "S{:02}-{}"])
        draft.labels["sample"] = np.array(
            [pattern.format(s, "abcdefgh"[v]) for s, v in zip(subject, visit, strict=True)]
        )
    draft.truth["groups"] = subject
    return values, draft.outcome(traits)[subject]


def copies(draft):
    rng = draft.rng
    n_rows = rng.integers(100, 250)
    values = draft.normal(n_rows)
    if rng.random() < 0.3:
        values = values.round().clip(-2, 2)  # a questionnaire
    origin = np.r_[np.arange(n_rows), rng.permutation(n_rows)[: int(n_rows * rng.uniform(0.3, 1))]]
    jitter = rng.choice([0, 0, 0.05]) * draft.normal(len(origin))
    if rng.random() < 0.5:
        draft.labels["row"] = np.array([f"r{row}" for row in range(len(origin))])
    draft.truth["groups"] = origin
    return values[origin] + jitter, draft.outcome(values)[origin]


def batches(draft):
    rng = draft.rng
    n_batches = rng.integers(6, 14)
    batch = np.repeat(np.arange(n_batches), rng.integers(20, 35, n_batches))
    own = draft.normal(len(batch))
    shifts = rng.uniform(0.8, 1.5) * draft.normal(n_batches)
    draft.labels["batch"] = draft.spell(batch)
    draft.truth["groups"] = batch
    levels = rng.permutation(np.linspace(-2.5, 2.5, n_batches))
    return own + shifts[batch], draft.outcome(own) + levels[batch]


def series(draft):
    rng = draft.rng
    n_rows = rng.integers(150, 400)
    step = np.arange(n_rows)
    values = draft.normal(n_rows)
    values[:, -6:] = values[:, -6:].cumsum(axis=0)
    walk = rng.normal(size=n_rows).cumsum()
    clock = rng.choice(["date", "counter", "quarter", "month", "none"])
    clocks = {
        "date": pd.date_range("2001-03-01", periods=n_rows, freq=rng.choice(["D", "W"])).to_numpy(),
        "counter": step + 1,
        "quarter": np.array([f"{1920 + moment // 4}Q{moment % 4 + 1}" for moment in step]),
        "month": (1980 + step // 12) * 100 + step % 12 + 1,
    }
    if clock in clocks:
        draft.labels["time"] = clocks[clock]
    draft.truth["time"] = step
    draft.may_shuffle = clock == "date"
    draft.may_classify = False
    return values, (3 * walk / walk.std() + draft.outcome(values)) if draft.has_signal else walk


def plain(draft):
    """Independent rows, with what could be mistaken for a structure."""
    rng = draft.rng
    n_rows = rng.integers(120, 400)
    values = draft.normal(n_rows)
    outcome = draft.outcome(values)
    decoy = rng.choice(["category", "tight classes", "sorted by a predictor", "sorted by the target", "whole numbers"])
    order = np.arange(n_rows)
    if decoy == "category":
        level = rng.integers(n_rows // 10, size=n_rows)
        draft.labels["category"] = np.array([f"D{code}" for code in level])
        outcome += draft.has_signal * 2 * rng.normal(size=n_rows)[level]
    elif decoy == "tight classes":
        values += (
            draft.has_signal * 4 * np.sign(outcome - np.median(outcome))[:, None] * rng.normal(size=draft.n_columns)
        )
    elif decoy == "whole numbers":
        values = (50 + 12 * values).round()
    elif decoy == "sorted by a predictor":
        values[:, 0] = (2005 + 6 * values[:, 0]).round()
        order = np.argsort(values[:, 0], kind="stable")
    else:
        order = np.argsort(outcome)
    draft.may_shuffle = False
    return values[order], outcome[order]


KINDS = {kind.__name__: kind for kind in (subjects, copies, batches, series, plain)}


def generate(seed):
    """The kinds take turns, and so do noise and signal."""
    rng = np.random.default_rng(seed)
    kind = list(KINDS)[seed % len(KINDS)]
    draft = Draft(rng, has_signal=seed // len(KINDS) % 2 == 1)
    values, outcome = KINDS[kind](draft)
    if draft.may_classify and rng.random() < 0.6:
        outcome = np.where(outcome > np.median(outcome), "ja", "nein")
    values = values.round(3)
    if kind != "copies" and rng.random() < 0.4:
        values[:, 1:] = np.where(rng.random(values[:, 1:].shape) < 0.05, np.nan, values[:, 1:])

    columns = {**dict(enumerate(values.T)), **draft.labels, "target": outcome}
    names = {
        role: "".join(rng.choice(SYLLABLES, 3)) + "abcdefgh"[place % 8] + "xyzwvutsr"[place // 8]
        for place, role in enumerate(columns)
    }
    frame = pd.DataFrame({names[role]: column for role, column in columns.items()})
    frame = frame[rng.permutation(frame.columns)]
    rows = rng.permutation(len(frame)) if draft.may_shuffle and rng.random() < 0.5 else np.arange(len(frame))

    specified = frame.copy()
    settings = {"groups": "none", "time": "none"}
    for role, codes in draft.truth.items():
        named = {"groups": ("subject", "batch"), "time": ("time",)}[role]
        column = next((names[label] for label in named if label in draft.labels), None)
        if column is None and role == "groups":
            column = "known groups"
            specified[column] = codes
        settings[role] = column or "rows"
    frame, specified = (table.iloc[rows].reset_index(drop=True) for table in (frame, specified))
    return Study(kind, draft.has_signal, frame, names["target"], specified, settings)
