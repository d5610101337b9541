"""Statistics of many ranges `values[start:start + length]` at once.

A result is built from its own range's values alone, in blocks of 1, 2, 4, ... of them. Running sums
would be a little faster, but let one huge value spoil the digits of every later range.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np


def _blocks(starts: np.ndarray, lengths: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """For each block size: the ranges that have such a block, and where it starts."""
    for bit in range(int(lengths.max(initial=0)).bit_length()):
        size = 1 << bit
        picked = np.flatnonzero(lengths & size != 0)
        yield size, picked, starts[picked] + (lengths[picked] & (size - 1))


def sums(values: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    totals = np.zeros(len(starts))
    for size, picked, first in _blocks(starts, lengths):
        totals[picked] += values[first]
        values = values[:-size] + values[size:]
    return totals


def deviations(values: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Sample standard deviations. Measured from each range's first value, so that nothing cancels."""
    origins = picks(values, starts, lengths > 0)
    offsets, squares = np.zeros((2, len(starts)))
    means, spreads = values, np.zeros(len(values))
    for size, picked, first in _blocks(starts, lengths):
        offset = means[first] - origins[picked]
        offsets[picked] += offset * size
        squares[picked] += spreads[first] + offset * offset * size
        step = (means[size:] - means[:-size]) / 2
        means, spreads = means[:-size] + step, spreads[:-size] + spreads[size:] + step * step * (2 * size)
    variances = (squares - offsets * offsets / lengths).clip(0) / (lengths - 1)
    return np.where(lengths > 1, np.sqrt(variances), np.nan)


def extremes(better: np.ufunc, values: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`better` is np.minimum or np.maximum. Two overlapping blocks cover any range."""
    found, widths = np.full(len(starts), np.nan), np.frexp(lengths)[1].astype(np.int8)
    for bit in range(widths.max(initial=0)):
        size, picked = 1 << bit, np.flatnonzero(widths == bit + 1)
        first = starts[picked]
        found[picked] = better(values[first], values[first + lengths[picked] - size])
        values = better(values[:-size], values[size:])
    return found


def decayed_sums(
    values: np.ndarray, clock: np.ndarray, starts: np.ndarray, lengths: np.ndarray, half_life: float
) -> np.ndarray:
    """Each value counts half for every `half_life` by which it is older than its range's last."""
    totals, ends = np.zeros(len(starts)), starts + lengths - 1
    for size, picked, first in _blocks(starts, lengths):
        totals[picked] += values[first] * np.exp2((clock[first + size - 1] - clock[ends[picked]]) / half_life)
        last = clock[size - 1 :]
        values = values[:-size] * np.exp2((last[:-size] - last[size:]) / half_life) + values[size:]
    return totals


def medians(values: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    filled = np.flatnonzero(lengths)
    even = filled[lengths[filled] % 2 == 0]
    asked, places = np.concatenate([filled, even]), [lengths[filled] // 2, lengths[even] // 2 - 1]
    middles = _smallest(values, starts[asked], lengths[asked], np.concatenate(places))
    found = np.full(len(starts), np.nan)
    found[filled] = middles[: len(filled)]
    found[even] = found[even] / 2 + middles[len(filled) :] / 2
    return found


def _smallest(values: np.ndarray, starts: np.ndarray, lengths: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The value at this place of each sorted range, by a wavelet matrix: one bit of its rank at a time."""
    distinct, ranks = np.unique(values, return_inverse=True)
    ends = starts + lengths
    for bit in reversed(range((len(distinct) - 1).bit_length())):
        low = ranks & (1 << bit) == 0
        lows = running_count(low)
        before, through = lows[starts], lows[ends]
        high = places >= through - before
        places = places - high * (through - before)
        starts = np.where(high, starts - before + lows[-1], before)
        ends = np.where(high, ends - through + lows[-1], through)
        ranks = np.concatenate([ranks[low], ranks[~low]])
    return distinct[ranks[starts]]


def distinct_counts(codes: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """`starts` has a row for each window. Along it, neither starts nor ends may ever fall."""
    count, size = len(codes), len(ends) + 1
    alike, order = np.divmod(np.sort(codes.astype(np.int64) * count + np.arange(count)), max(count, 1))
    again = np.flatnonzero(alike[1:] == alike[:-1])
    earlier, later = order[again], order[again + 1]
    # A value is a repeat in the run of ranges that hold both it and its previous occurrence.
    enters = np.cumsum(np.bincount(ends, minlength=count + 1))[later]
    counts = ends - starts
    for window, firsts in enumerate(starts):
        leaves = np.maximum(np.cumsum(np.bincount(firsts, minlength=count + 1))[earlier], enters)
        changes = np.bincount(enters, minlength=size) - np.bincount(leaves, minlength=size)
        counts[window] -= np.cumsum(changes)[:-1]
    return counts


def picks(values: np.ndarray, places: np.ndarray, present: np.ndarray) -> np.ndarray:
    """`values[places]`, with gaps where a range has no such value."""
    gap: Any = {"f": np.nan, "M": np.datetime64("NaT", "us"), "i": -1}[values.dtype.kind]
    if len(values) == 0:
        return np.full(places.shape, gap, values.dtype)
    return np.where(present, values.take(places, mode="clip"), gap)


def running_count(mask: np.ndarray) -> np.ndarray:
    """How many are true before each place, and in all."""
    counts = np.zeros(len(mask) + 1, np.intp)
    np.cumsum(mask, out=counts[1:])
    return counts
