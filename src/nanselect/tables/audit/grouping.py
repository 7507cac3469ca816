"""Rows that replicate one subject, or copy one another, and so must be held out together."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nanselect.tables.audit.exclusions import ID_WORDS, NUMBER_WORDS, named_as_id
from nanselect.tables.audit.profile import Profile, spread_out, standardised
from nanselect.tables.blocks import number_blocks
from nanselect.tables.names import words
from nanselect.targets.inference import LabelledTarget

SUBJECTS = {"subject", "subj", "patient", "participant", "donor", "mouse", "rat", "animal", "individual", "respondent"}
# Subjects only with "id" or "number" beside them: alone, these often name a kind or a count.
NUMBERED_SUBJECTS = {"person", "customer", "client", "user", "student", "employee", "household", "member", "child"}
_ANY_SUBJECT = re.compile("|".join(sorted(SUBJECTS | NUMBERED_SUBJECTS)), re.IGNORECASE)
GROUP_WORDS = {"group", "groups", "batch", "molecule", "specimen", "sample", "speaker", "family", "session", "name"}
MIN_GROUPS = 5
MIN_UNNAMED_GROUPS = 15
SAMPLE_CELLS = 2_000_000
MIN_COPIES = 0.01  # as a share of the rows


@dataclass(frozen=True)
class Groups:
    codes: np.ndarray
    position: int | None  # of the column that they come from; None for copies
    unit: str
    reason: str


@dataclass(frozen=True)
class _Candidate:
    position: int
    codes: np.ndarray
    by_prefix: bool


def given_groups(profile: Profile, position: int) -> Groups:
    """The groups in a column that the user named. If it is distinct in every row, its prefix is what they mean."""
    candidate = _Candidate(position, profile.levels(position), False)
    if candidate.codes.max() + 1 == len(candidate.codes) and (prefixes := _prefixes(profile, position)):
        candidate = prefixes[0]
    return _as_groups(profile, candidate, "")


def find_groups(
    profile: Profile, identifiers: set[int], usable: np.ndarray, target: LabelledTarget | None
) -> Groups | None:
    """The subjects, where a column's name or the likeness of its rows clearly shows them."""
    found, measurements = [], None
    for candidate in _candidates(profile, identifiers, usable):
        name, codes = profile.name(candidate.position), candidate.codes
        sizes = np.bincount(codes[codes >= 0])
        if len(sizes) < MIN_GROUPS or sizes[sizes > 1].sum() < 0.1 * len(codes) or sizes.max() > len(codes) / 2:
            continue
        shared = 0.0 if target is None else _target_likeness(codes, target)
        if target is not None and shared >= 0.95 and len(sizes) < 2 * len(target.target.names):
            continue  # the classes by another name: holding one out would leave nothing to learn it from
        # A few words under "subject" or "animal" are kinds, such as history or cat.
        labels = profile.frame.iloc[:200, candidate.position].astype("str")
        kinds = len(sizes) < MIN_UNNAMED_GROUPS and len(words(name)) == 1 and labels.str.fullmatch(r"\D{3,}").any()
        if _names_a_subject(name) and not candidate.by_prefix and not kinds:
            found.append((0, len(sizes), candidate, "Its name says that it identifies a subject."))
            continue
        id_like = candidate.position in identifiers or named_as_id(name) or " ".join(words(name)) in GROUP_WORDS
        if len(sizes) < (2 * MIN_GROUPS if id_like else MIN_UNNAMED_GROUPS):
            continue
        if measurements is None:
            measurements = _Measurements(profile, usable & ~np.isin(np.arange(len(usable)), list(identifiers)))
        alike = measurements.likeness(candidate)
        # A category may well predict the target. Only a subject also fixes most of the measurements.
        if alike >= 0.8 or (shared >= 0.95 and alike >= 0.3) or (id_like and (alike >= 0.3 or shared >= 0.8)):
            evidence = "have the same target" if shared >= 0.95 else "are far more alike than others"
            found.append((1 if id_like else 2, len(sizes), candidate, f"Rows of one {_unit(name)} {evidence}."))
    if not found:
        return None
    # The clearest, and of those the coarsest: holding out a patient holds out all of their visits.
    *_, candidate, evidence = min(found, key=lambda entry: entry[:2])
    return _as_groups(profile, candidate, f" {evidence}")


def _candidates(profile: Profile, identifiers: set[int], usable: np.ndarray) -> Iterator[_Candidate]:
    eligible = (profile.high - profile.low >= MIN_GROUPS - 1) & (profile.gaps < len(profile.frame) / 2) & usable
    numbered = np.flatnonzero(eligible & profile.whole)
    for position, name in zip(numbered.tolist(), profile.frame.columns[numbered].tolist(), strict=True):
        if position in identifiers or _names_a_subject(name) or named_as_id(name) or name.lower() in GROUP_WORDS:
            yield _Candidate(position, profile.levels(position), False)
        elif position < 2:  # an unnamed subject number comes first, with each subject's rows together
            codes = profile.levels(position)
            if (np.diff(codes) >= 0).all() and profile.high[position] - profile.low[position] < 2 * codes.max():
                yield _Candidate(position, codes, False)
    for position in np.flatnonzero(eligible & (profile.kinds == "other")).tolist():
        yield _Candidate(position, profile.levels(position), False)
        if position in identifiers:
            yield from _prefixes(profile, position)


def _prefixes(profile: Profile, position: int) -> list[_Candidate]:
    """Groups from IDs such as 309_1 and 309_2, cut at each separator in turn, the longest prefix first."""
    column, prefixes = profile.frame.iloc[:, position].astype("str"), []
    if column.head(100).str.count(" ").mean() > 2:
        return []  # free text
    for _ in range(4):
        if column.head(100).str.contains(pattern := r"[-_./:# ]+[^-_./:# ]+$").mean() < 0.9:
            break
        column = column.str.replace(pattern, "", regex=True)
        if MIN_GROUPS <= (codes := pd.factorize(column)[0]).max() + 1 < len(codes):
            prefixes.append(_Candidate(position, codes, True))
    return prefixes


def _names_a_subject(name: str) -> bool:
    """Patient, MouseID and user_no do; patient_age, n_patients and user do not."""
    if not _ANY_SUBJECT.match(name):  # quick, for a great many columns
        return False
    noun, *rest = words(re.sub("(?i)id$", " id", name))
    numbered = set(rest) <= ID_WORDS | NUMBER_WORDS | {"name"}
    return numbered and (noun in SUBJECTS or (noun in NUMBERED_SUBJECTS and bool(rest)))


def _unit(name: str) -> str:
    nouns = [word for word in words(name) if word.isalpha() and word not in ID_WORDS | NUMBER_WORDS | {"name"}]
    if not 1 <= len(nouns) <= 2 or min(map(len, nouns)) < 3 or nouns[0] in ("column", "groups", "unnamed"):
        return "group"
    noun = " ".join(nouns)
    noun = noun[:-2] if noun.endswith("id") and _ANY_SUBJECT.fullmatch(noun[:-2]) else noun
    return "subject" if noun == "subj" else noun


def _as_groups(profile: Profile, candidate: _Candidate, evidence: str) -> Groups:
    name, codes = profile.name(candidate.position), candidate.codes.copy()
    codes[codes < 0] = codes.max() + 1 + np.arange(np.count_nonzero(codes < 0))  # rows of no known subject stand alone
    source = f"The first part of {name!r}" if candidate.by_prefix else repr(name)
    reason = f"{source} puts the rows in {codes.max() + 1:,} groups, and each is held out whole.{evidence}"
    return Groups(codes, candidate.position, _unit(name), reason)


class _Measurements:
    """Ranks of a sample of the numeric columns, on which to compare rows."""

    def __init__(self, profile: Profile, usable: np.ndarray) -> None:
        n_rows = len(profile.frame)
        self.positions = spread_out(np.flatnonzero(usable & (profile.kinds == "number")), 60)
        self.rows = np.random.default_rng(0).permutation(n_rows)[: SAMPLE_CELLS // 60]
        self.ranks = standardised(pd.DataFrame(profile.numbers(self.positions, self.rows)).rank().to_numpy())

    def likeness(self, candidate: _Candidate) -> float:
        others = self.positions != candidate.position
        if others.sum() < 3:
            return 0.0
        return float(np.median(_explained(candidate.codes[self.rows], self.ranks[:, others])))


def _explained(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The share of each column's variance that lies between groups: near 0 by chance, however small the groups."""
    codes, values = pd.factorize(codes[codes >= 0])[0], values[codes >= 0]
    sizes = np.bincount(codes)
    if (repeats := len(codes) - len(sizes)) < 10:
        return np.zeros(values.shape[1])
    within = np.array([np.sum((column - (np.bincount(codes, column) / sizes)[codes]) ** 2) for column in values.T])
    # Where nearly all rows have one value, a few pairs of rows agree by luck.
    telling = repeats * (values != np.median(values, axis=0)).mean(axis=0) >= 5
    return np.where(telling, 1 - within / repeats / np.maximum(values.var(axis=0, ddof=1), 1e-300), 0)


def _target_likeness(codes: np.ndarray, target: LabelledTarget) -> float:
    codes = codes[target.labelled]
    if target.target.task == "regression":
        return float(_explained(codes, standardised(target.target.values[:, None]))[0])
    commonest = np.argsort(-np.bincount(target.target.values), kind="stable")[:10]
    members = target.target.values[:, None] == commonest
    return float(np.average(_explained(codes, members.astype(float)), weights=members.sum(axis=0)))


def find_copies(profile: Profile, usable: np.ndarray) -> Groups | None:
    """Groups of equal rows, unless the table has so few possible rows that equal ones are to be expected."""
    positions = np.flatnonzero(usable & (profile.kinds != "sparse"))
    measured = (profile.kinds == "number") & (~profile.whole | (profile.high - profile.low > 20))
    if not measured[positions].any() and len(positions) < 30:
        return None
    n_rows = len(profile.frame)
    codes = _equal_rows(profile, positions, max(MIN_COPIES * n_rows, 2), shuffle=False)
    if codes is None:
        return None
    copies = n_rows - codes.max() - 1
    # Shuffling each column on its own shows how many rows would be equal by chance.
    if _equal_rows(profile, positions, copies / 5, shuffle=True) is not None or np.bincount(codes).max() > n_rows / 3:
        return None
    reason = f"{copies:,} rows are exact copies of others. Copies are held out together, so none is scored by its twin."
    return Groups(codes, None, "row", reason)


def _equal_rows(profile: Profile, positions: np.ndarray, at_least: float, *, shuffle: bool) -> np.ndarray | None:
    """Codes that equal rows share; None as soon as fewer than `at_least` rows can repeat another."""
    rng = np.random.default_rng(0)
    hashes = np.zeros(len(profile.frame), dtype=np.uint64)

    def blocks() -> Iterator[np.ndarray]:
        yield from (
            values for _, values in number_blocks(profile.frame, positions[profile.kinds[positions] == "number"])
        )
        yield from (profile.codes[p][:, None].astype(float) for p in positions.tolist() if p in profile.codes)

    codes = None
    for values in blocks():
        values = np.where(np.isnan(values), np.inf, values + 0.0)  # one bit pattern for a gap, and one for zero
        bits = (rng.permuted(values, axis=0) if shuffle else values).view(np.uint64)
        bits = (bits ^ (bits >> 32)) * (rng.integers(2**63, size=bits.shape[1], dtype=np.uint64) * 2 + 1)
        hashes += (bits ^ (bits >> 29)).sum(axis=1)
        codes, distinct = pd.factorize(hashes)
        if len(codes) - len(distinct) < at_least:
            return None
    return codes
