"""One column of text or mixed cells: what it holds, and its values as that type.

A *step* is the column's entry in the recipe. `infer_type` and `learn_levels` write it; the `to_` functions follow it,
on the first file and on every later one. All work on distinct cells, so many rows of a few categories cost little.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from nanselect.errors import InputError
from nanselect.tables.dates import looks_like_date, numbers_to_dates, parse_dates, possible_orders
from nanselect.tables.names import fold, quoted, tidy
from nanselect.tables.numbers import GAPS, VALUE_GAPS, decimal_mark, is_ambiguous, is_number, parse_number

Step = dict[str, Any]
SAMPLE = 500  # distinct cells that decide a column's type
MAX_LEVELS = 200  # kept in a step
FEW_VALUES = 10
REGIONS = {"EU", "EMEA", "APAC", "LATAM"}
CASELESS = {"m", "f", "y", "n", "t", "no", "ok"}
CODE = re.compile(r"(?=.*\d)[A-Z\d][A-Z\d_./-]+")
WITH_UNIT = re.compile(r".*\d ([^\d\s]{1,8})")


@dataclass
class Cells:
    """A column as codes into its distinct cells."""

    name: str
    codes: np.ndarray  # -1 for a gap
    texts: list[str]
    counts: list[int]
    exact: dict[int, float]  # cells that the source held as numbers, to which no decimal mark applies

    @classmethod
    def of(cls, column: pd.Series) -> "Cells":
        try:
            codes, distinct = pd.factorize(column)
        except (TypeError, NotImplementedError):  # lists or other nested values
            codes, distinct = pd.factorize(column.astype(object).map(str, na_action="ignore"))
        values = distinct.tolist()
        exact = {
            i: float(value) for i, value in enumerate(values) if isinstance(value, int | float | Decimal | np.number)
        }
        texts = [str(value).removesuffix(".0") if i in exact else tidy(str(value)) for i, value in enumerate(values)]
        return cls(str(column.name), codes, texts, np.bincount(codes[codes >= 0]).tolist(), exact)

    def sample(self, gaps: frozenset[str]) -> list[int]:
        spread = range(0, len(self.texts), len(self.texts) // SAMPLE + 1)
        return [i for i in spread if self.texts[i].casefold() not in gaps]

    def written(self) -> list[str]:
        """Some of the cells that the source held as text."""
        return [self.texts[i] for i in self.sample(VALUE_GAPS) if i not in self.exact]


@dataclass
class Changes:
    """Cells that did not come through as written, each with its count."""

    marked: Counter[str] = field(default_factory=Counter)
    unreadable: Counter[str] = field(default_factory=Counter)
    respelled: Counter[str] = field(default_factory=Counter)
    unseen: Counter[str] = field(default_factory=Counter)


def infer_type(cells: Cells, missing: list[str]) -> Step:
    """Whether a column holds numbers, dates or text."""
    sample = cells.sample(VALUE_GAPS | {marker.casefold() for marker in missing})
    if not sample:
        return {"type": "number" if not cells.sample(GAPS) else "text"}
    texts, counts = [cells.texts[i] for i in sample], np.array([cells.counts[i] for i in sample])
    if np.average([looks_like_date(text) for text in texts], weights=counts) >= 0.8:
        dates = parse_dates(texts, next(iter(possible_orders(texts)), None))
        if np.average(~np.isnat(dates), weights=counts) >= 0.8:
            return {"type": "date"}
    step = {"type": "number"}
    units = {match[1] if (match := WITH_UNIT.fullmatch(text)) else None for text in texts}
    if len(texts) > FEW_VALUES and len(units) == 1 and (unit := units.pop()):
        step["unit"], texts = unit, [text.removesuffix(unit) for text in texts]
    numeric = np.array([is_number(text) for text in texts])
    if all(text.isdecimal() for text in texts) and max(map(len, texts)) > 15:
        return {"type": "text"}  # serial numbers, which a float would round
    if numeric.all():
        return step
    coded = np.array([CODE.fullmatch(text) is not None for text in texts]) & ~numeric
    if np.average(coded, weights=counts) > 0.02 and counts[coded].sum() > 2:
        return {"type": "text"}  # 309, 3411 and J2292 are labels, although most have no letter
    # A few numbers beside a word, such as 1, 2 and "3+", lose nothing as categories. Measurements would.
    share = np.average(numeric, weights=counts)
    if numeric.sum() > FEW_VALUES and (share >= 0.8 or (~numeric).sum() <= 3):
        return step
    return step if share >= 0.95 and counts[~numeric].max() == 1 else {"type": "text"}


def to_numbers(cells: Cells, step: Step, decimal: str | None) -> tuple[np.ndarray, Changes]:
    """`decimal` is the mark to use where the column itself does not show one."""
    unit = step.get("unit", "")
    texts = [text.removesuffix(unit) for text in cells.texts]
    mark = decimal_mark(text.removesuffix(unit) for text in cells.written()) or decimal
    for i, text in enumerate(texts if mark is None else []):
        if i not in cells.exact and is_ambiguous(text):
            raise InputError(
                f"In row {np.argmax(cells.codes == i) + 1:,} of {cells.name!r}, the mark in {quoted(text)} could be "
                "for decimals or for thousands. Say which marks decimals with decimal=comma or decimal=point."
            )
    values = np.array(
        [cells.exact[i] if i in cells.exact else parse_number(text, mark or ".") for i, text in enumerate(texts)],
        dtype=float,
    )
    return _spread(cells, values, step)


def date_order(cells: Cells, hint: str | None) -> tuple[str | None, bool]:
    """The order of day and month, and whether it is a guess. `hint` settles what the cells leave open."""
    orders = possible_orders(cells.texts)
    if len(orders) < 2:
        return next(iter(orders), None), False
    if hint:
        return hint, False
    month_first, day_first = (parse_dates(cells.texts, order) for order in orders)
    if (np.argsort(month_first, kind="stable") != np.argsort(day_first, kind="stable")).any():
        example = np.argmax(~np.isnat(month_first) & (month_first != day_first))
        raise InputError(
            f"In row {np.argmax(cells.codes == example) + 1:,} of {cells.name!r}, {quoted(cells.texts[example])} could "
            "have the day or the month first. Say which with date_order=dmy or date_order=mdy."
        )
    return orders[0], True  # either reading puts the rows in the same order


def to_dates(cells: Cells, step: Step, order: str | None) -> tuple[np.ndarray, Changes]:
    dates = parse_dates(cells.texts, order)
    unread = np.flatnonzero(np.isnat(dates))
    dates[unread] = numbers_to_dates(np.array([parse_number(cells.texts[i], ".") for i in unread], dtype=float))
    return _spread(cells, dates, step)


def _spread(cells: Cells, values: np.ndarray, step: Step) -> tuple[np.ndarray, Changes]:
    """One value per row from one per distinct cell, and an account of the cells that became gaps."""
    changes, gap = Changes(), np.array("NaT" if values.dtype.kind == "M" else "nan", dtype=values.dtype)
    if markers := {str(marker).casefold() for marker in step.get("missing", [])}:
        values[[text.casefold() in markers for text in cells.texts]] = gap
    for i in np.flatnonzero(np.isnan(values)):
        known = (word := cells.texts[i].casefold()) in VALUE_GAPS or word in markers
        (changes.marked if known else changes.unreadable)[cells.texts[i]] += cells.counts[i]
    return np.append(values, gap)[cells.codes], changes


def learn_levels(cells: Cells, missing: list[str]) -> Step:
    """The step for a text column: its categories, commonest first, each in its commonest spelling."""
    step: Step = {"type": "text"}
    markers = GAPS | {marker.casefold() for marker in missing}
    counts: Counter[str] = Counter()
    for text, count in zip(cells.texts, cells.counts, strict=True):
        counts[text] += count
    words = {text for text in counts if text.casefold() not in markers}
    # NA is Namibia among country codes and North America among regions; Na is sodium among elements.
    codes = words and (words & REGIONS or all(re.fullmatch("[A-Z]{2}", word) for word in words))
    words |= ({"NA"} if codes else {"Na"} if words & {"Ca", "Mg", "Fe"} else set()) & (counts.keys() - missing)
    ranked = sorted(words, key=lambda word: (-counts[word], word))
    levels = list({_key(word, False): word for word in reversed(ranked)}.values())
    # In short codes such as AA, Aa and aa, case is the meaning, unless the odd spellings are rare slips.
    short = all(len(word) <= 2 for word in words) and not {word.casefold() for word in words} <= CASELESS
    if short and sum(counts[word] for word in words.difference(levels)) > 0.1 * sum(counts[word] for word in words):
        step["match_case"], levels = True, ranked
    step["levels"] = sorted(levels, key=lambda word: (-counts[word], word))
    return step


def _key(text: str, match_case: bool) -> str:
    return text if match_case else fold(text).removesuffix(".")


def to_text(cells: Cells, step: Step) -> tuple[Any, Changes]:
    changes, match_case = Changes(), step.get("match_case", False)
    levels = set(step["levels"])
    spelling = (
        {_key(level, match_case): level for level in step["levels"]} if not levels.issuperset(cells.texts) else {}
    )
    # A file in which the column holds only codes such as 007 has them as plain numbers.
    by_value = {parse_number(level, "."): level for level in reversed(step["levels"])} if cells.exact else {}
    markers = GAPS | {str(marker).casefold() for marker in step.get("missing", [])}
    values: list[str | None] = []
    for i, (text, count) in enumerate(zip(cells.texts, cells.counts, strict=True)):
        if text in levels:
            values.append(text)
        elif text.casefold() in markers:
            values.append(None)
            changes.marked[text] += count
        elif level := spelling.get(_key(text, match_case)) or (i in cells.exact and by_value.get(cells.exact[i])):
            values.append(level)
            changes.respelled[text] += count
        else:
            values.append(text)
            changes.unseen[text] += count
    return pd.array(values, dtype="str").take(cells.codes, allow_fill=True), changes
