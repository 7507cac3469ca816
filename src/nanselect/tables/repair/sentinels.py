"""Numbers such as -999 that stand for a gap. Only unmistakable ones count."""

import numpy as np
import pandas as pd

from nanselect.tables.blocks import number_blocks

NINES = [float("9" * digits + tail) for digits in range(3, 11) for tail in ("", ".9", ".99")]
# What netCDF, raster and database software write for a gap: exactly, and as usually printed.
FILLS = [2.0**31 - 1, 2.0**31, 1e20, 1e30, 9.969209968386869e36, 9.96921e36, 3.4028234663852886e38, 3.4028235e38]
HIGH_CODES = [99.0, *NINES, *FILLS]
LOW_CODES = [-9.0, -99.0, -99.9, -99.99, -999.25, -32767.0, -32768.0, *(-code for code in NINES + FILLS)]
LOW_ROUND = [-float(digit * 10**power) for digit in (1, 2, 5) for power in range(2, 7)]
FAR = 3  # times the range of the column's other values


def find_sentinels(frame: pd.DataFrame, low: np.ndarray, high: np.ndarray) -> dict[int, list[float]]:
    """The codes in each column, given the columns' lowest and highest values (NaN to pass a column over)."""
    found: dict[int, list[float]] = {}
    for ends, codes in (low, LOW_CODES + LOW_ROUND), (high, HIGH_CODES):
        for code in codes:
            # The table may hold -99.9 in single precision.
            if not len(positions := np.flatnonzero(((ends == code) | (ends == _in_single(code))) & (low < high))):
                continue
            clear, likely = _evidence(frame, positions, ends, code)
            # Where other columns run up to the code or close to it, it is just the end of their scale.
            reaching = np.sum(np.abs(ends / code - 1) < 0.1)
            if clear.sum() > likely.sum() / 4 and likely.sum() >= reaching / 2:
                for position in positions[likely]:
                    found.setdefault(int(position), []).append(code)
    return found


def _in_single(code: float) -> float:
    return float(np.float32(code)) if abs(code) < 2**24 else code


@np.errstate(over="ignore")
def _evidence(
    frame: pd.DataFrame, positions: np.ndarray, ends: np.ndarray, code: float
) -> tuple[np.ndarray, np.ndarray]:
    """Where the code is out of place beyond doubt, and where it is likely to be once another column shows that."""
    measured = []
    for part, values in number_blocks(frame, positions):
        coded = values == ends[part]
        rest = np.where(coded, np.nan, values)
        mostly_zero = (values == 0).sum(axis=0) > 0.8 * len(values)
        measured.append([coded.sum(axis=0), np.fmin.reduce(rest), np.fmax.reduce(rest), mostly_zero])
    count, low, high, mostly_zero = np.concatenate(measured, axis=1)
    distance = low - code if code < 0 else code - high
    spread = high - low
    lone_negative = (code < 0) & (low >= 0)
    likely = lone_negative | (distance > spread)
    if code in LOW_ROUND:  # could be a real loss or depth, unless it also turns up elsewhere
        clear = (count >= 3) & ((distance > FAR * spread) | (lone_negative & (lone_negative.sum() > 1)))
    elif code < 0:
        clear = (lone_negative | (distance > FAR * spread)) & (count >= (1 if code <= -999 else 3))
    else:  # a long tail of counts can end at 99 or 999 by chance, but not repeatedly
        likely &= count >= (3 if code < 999 else 1)
        clear = (
            (distance > FAR * spread) & (count >= (3 if code < 999 else 2 if code < 9999 else 1)) & (mostly_zero == 0)
        )
    return clear & (spread > 0), likely


def blank_codes(
    frame: pd.DataFrame, codes: dict[int, list[float]]
) -> tuple[dict[int, np.ndarray], dict[float, dict[int, int]]]:
    """Columns with their codes turned into NaN, and for each code how many cells held it in each column."""
    columns: dict[int, np.ndarray] = {}
    counts: dict[float, dict[int, int]] = {}
    sharing: dict[tuple[float, ...], list[int]] = {}
    for position in sorted(codes):
        sharing.setdefault(tuple(codes[position]), []).append(position)
    for shared, positions in sharing.items():
        for part, values in number_blocks(frame, np.array(positions)):
            coded = np.zeros(values.shape, dtype=bool)
            for code in shared:
                hits = (values == code) | (values == _in_single(code))
                coded |= hits
                if held := {int(p): int(n) for p, n in zip(part, hits.sum(axis=0), strict=True) if n}:
                    counts.setdefault(code, {}).update(held)
            changed = coded.any(axis=0)
            columns.update(zip(part[changed].tolist(), np.where(coded, np.nan, values).T[changed], strict=True))
    return columns, counts
