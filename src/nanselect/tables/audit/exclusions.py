"""Columns that should never be chosen: empty, constant, dates and identifiers. Judged without the target."""

import re

import numpy as np

from nanselect.tables.audit.profile import Profile
from nanselect.tables.blocks import number_blocks
from nanselect.tables.names import words

ID_WORDS = {"id", "ids", "uuid", "guid", "identifier", "mrn", "barcode"}
NUMBER_WORDS = {"no", "nr", "nbr", "num", "number", "#", "code", "key"}
NUMBERED_THINGS = {
    *("account", "case", "customer", "client", "employee", "invoice", "job", "line", "member", "order", "patient"),
    *("phone", "policy", "record", "row", "sample", "serial", "subject", "ticket", "transaction", "participant"),
}
ROW_LABELS = {"index", "unnamed 0", "row", "no", "nr", "#", "key", "obs", "rowid", "pid", "uid", "userid", "patientid"}
PARTS = {"train", "training", "test", "testing", "valid", "validation", "val", "dev", "holdout"}
MANY_LEVELS = 50
MAX_ROW_COUNTERS = 3  # with more columns of 1..n than this, they are ranks
_MAY_BE_ID = re.compile("|".join(sorted(ID_WORDS | NUMBER_WORDS | ROW_LABELS | {"unnamed"})), re.IGNORECASE)


def named_as_id(name: str) -> bool:
    """MouseID and job_number are; lipid, ID_score and number_of_rooms are not."""
    if not _MAY_BE_ID.search(name) or not (parts := words(name)):
        return False
    return (
        parts[-1] in ID_WORDS
        or " ".join(parts) in ROW_LABELS
        or (parts[0] in ID_WORDS and len(parts) == 2 and parts[1] in NUMBER_WORDS | NUMBERED_THINGS)
        or (parts[-1] in NUMBER_WORDS and len(parts) > 1 and parts[-2] in NUMBERED_THINGS | NUMBER_WORDS)
        or (name.isalpha() and name.lower().endswith("id") and name.lower()[:-2] in NUMBERED_THINGS)
    )


def find_unusable(profile: Profile) -> dict[int, str]:
    """The reason to set aside each such column."""
    flat = (profile.low == profile.high) & (profile.gaps == 0)  # one value or a gap, like a ticked box, still varies
    reasons = dict.fromkeys(np.flatnonzero(profile.kinds == "date").tolist(), "a date")
    reasons |= dict.fromkeys(np.flatnonzero(flat).tolist(), "constant")
    reasons |= dict.fromkeys(np.flatnonzero(np.isnan(profile.low)).tolist(), "empty")
    for position, codes in profile.codes.items():
        if position not in reasons and profile.high[position] < 4:
            firsts = np.unique(codes, return_index=True)[1]
            if (
                len(labels := {str(label).lower() for label in profile.frame.iloc[firsts, position]}) > 1
                and labels <= PARTS
            ):
                reasons[position] = "marks an earlier split into training and test rows"
    return reasons


def find_identifiers(profile: Profile) -> dict[int, str]:
    """The columns that name rows or subjects rather than describe them, each with the evidence."""
    found: dict[int, str] = {}
    present = len(profile.frame) - profile.gaps
    for position, codes in profile.codes.items():
        if profile.kinds[position] == "date" or present[position] < 5:
            continue
        counts = np.bincount(codes[codes >= 0])
        # Categories recur. And a column that is mostly gaps may be rare remarks, whose presence is information.
        all_distinct = len(counts) > 0.9 * present[position]
        mostly_distinct = len(counts) > max(0.5 * present[position], MANY_LEVELS) and np.mean(counts == 1) > 0.5
        if (all_distinct or mostly_distinct) and present[position] >= len(codes) / 2:
            found[position] = f"an identifier or free text: {len(counts):,} values in {present[position]:,} rows"
    varied = (profile.high - profile.low >= np.minimum(present / 2, MANY_LEVELS) - 1) & (present >= 5)
    for position in np.flatnonzero(varied & (profile.whole | (profile.kinds == "other"))).tolist():
        if position not in found and named_as_id(profile.name(position)):
            distinct = profile.levels(position).max() + 1
            if distinct >= min(present[position] / 2, MANY_LEVELS):
                found[position] = f"an identifier, by its name and its {distinct:,} different values"
    return _serial_codes(profile) | _row_counters(profile) | found


def _row_counters(profile: Profile) -> dict[int, str]:
    """Whole numbers that go up by one from row to row, or are 1..n in any order."""
    n_rows = len(profile.frame)
    span = profile.high - profile.low + 1
    likely = profile.whole & (profile.gaps == 0) & (span >= n_rows) & (span <= 1.5 * n_rows) & (n_rows >= 10)
    counting, shuffled = [], []
    for part, values in number_blocks(profile.frame, np.flatnonzero(likely)):
        counting += part[(np.diff(values, axis=0) > 0).all(axis=0)].tolist()
        shuffled += part[(np.diff(np.sort(values, axis=0), axis=0) == 1).all(axis=0)].tolist()
    # Anywhere but in the first column, 1..n in no order is more likely a rank.
    counters = counting + ([0] if shuffled[:1] == [0] and len(shuffled) <= MAX_ROW_COUNTERS else [])
    return dict.fromkeys(counters, "an identifier: it numbers the rows")


def _serial_codes(profile: Profile) -> dict[int, str]:
    """Job numbers and postcodes: five digits or more, all of one length, issued in runs with wide jumps between."""
    found = {}
    with np.errstate(invalid="ignore", divide="ignore"):
        one_length = np.floor(np.log10(profile.low)) == np.floor(np.log10(profile.high))
    for part, values in number_blocks(
        profile.frame, np.flatnonzero(profile.whole & (profile.low >= 10_000) & one_length)
    ):
        steps = np.diff(np.sort(values, axis=0), axis=0)
        distinct = (steps > 0).sum(axis=0)
        # The tails of any measurement have wide jumps, so look only at its middle.
        middle = steps[len(steps) // 10 : -len(steps) // 10]
        moves = (middle > 0).sum(axis=0)
        in_runs = ((middle > 0) & (middle <= 3)).sum(axis=0) > 0.3 * moves
        in_runs &= (middle > 50).sum(axis=0) > 0.1 * moves
        # Prices bunch too, but at round numbers or just below them.
        in_runs &= np.isin(values % 10, (0, 5, 9)).mean(axis=0) < 0.45
        for position in part[in_runs & (distinct >= MANY_LEVELS)].tolist():
            found[position] = "an identifier: long serial numbers of one length"
    return found
