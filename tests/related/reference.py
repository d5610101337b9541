"""Every statistic the slow and obvious way, one row at a time."""

import statistics
from itertools import pairwise

import numpy as np
import pandas as pd

START = pd.Timestamp("2024-03-28")  # European clocks change three days later
DAY = pd.Timedelta(days=1)
HALF_LIFE = pd.Timedelta(hours=18)


def random_tables(seed, n_events=150, n_rows=40):
    """Unsorted, with few distinct hours so that times tie, and with gaps in every column."""
    rng = np.random.default_rng(seed)

    def common(size, keys):
        hours = rng.choice([*range(0, 60, 3), *range(150, 200, 6)], size)
        return {
            "key": rng.choice(keys, size),
            "side": rng.choice(["left", "right"], size),
            "at": START + pd.to_timedelta(hours, "h"),
        }

    values = {"x": rng.integers(-4, 9, n_events) / 4, "tag": rng.choice(list("pqrst"), n_events)}
    events = pd.DataFrame(common(n_events, list("aaabcd")) | values)
    rows = pd.DataFrame(common(n_rows, list("abce")))
    return [table.mask(rng.random(table.shape) < 0.08) for table in (rows, events)]


def visible(row, events, keys, window="all", timed=True):
    """The events that a row may see, earliest first. None if the row lacks its key or its time."""
    if any(pd.isna(row[name]) for name in [*keys, *["at"] * timed]):
        return None
    seen = [event for event in events if all(event[name] == row[name] for name in keys)]
    if not timed:
        return seen
    seen = [event for event in seen if event["at"] < row["at"]]
    if window != "all":
        seen = [event for event in seen if event["at"] >= row["at"] - pd.Timedelta(window)]
    return sorted(seen, key=lambda event: event["at"])


def _weights(seen, now):
    return [0.5 ** ((now - event["at"]) / HALF_LIFE) for event in seen]


def _first_of_each_day(seen):
    return list({event["at"].date(): event for event in reversed(seen)}.values())


def _commonness(event, events, column):
    so_far = [other for other in events if other["at"] <= event["at"]]
    return sum(other[column] == event[column] for other in so_far) / len(so_far)


OF_EVENTS = {
    "count": lambda seen, now: len(seen),
    "since_first": lambda seen, now: (now - seen[0]["at"]) / DAY,
    "since_last": lambda seen, now: (now - seen[-1]["at"]) / DAY,
    "mean_gap": lambda seen, now: statistics.mean((b["at"] - a["at"]) / DAY for a, b in pairwise(seen)),
    "active_days": lambda seen, now: len({event["at"].date() for event in seen}),
    "decayed_count": lambda seen, now: sum(_weights(seen, now)),
    "decayed_active_days": lambda seen, now: sum(_weights(_first_of_each_day(seen), now)),
}
OF_VALUES = {
    "sum": sum,
    "mean": statistics.mean,
    "std": statistics.stdev,
    "min": min,
    "max": max,
    "median": statistics.median,
    "distinct": lambda values: len(set(values)),
    "share": lambda values: values.count("q") / len(values),
    "last": lambda values: values[-1],
    "lag": lambda values: values[-3],
}
WEIGHTED = {
    "ewm": lambda values, weights: np.average(values, weights=weights),
    "decayed_sum": np.dot,
}


def statistic(stat, column, seen, now, events):
    if seen is None:
        return np.nan
    try:
        if stat in OF_EVENTS:
            return OF_EVENTS[stat](seen, now)
        seen = [event for event in seen if not pd.isna(event[column])]
        if stat == "commonness":
            return statistics.mean(_commonness(event, events, column) for event in seen)
        values = [event[column] for event in seen]
        return WEIGHTED[stat](values, _weights(seen, now)) if stat in WEIGHTED else OF_VALUES[stat](values)
    except (ValueError, IndexError, ZeroDivisionError):  # too few values
        return np.nan


def expected(rows, events, stat, column, keys, window="all", timed=True):
    events = events.to_dict("records")
    return [
        statistic(stat, column, visible(row, events, keys, window, timed), row["at"], events)
        for row in rows.to_dict("records")
    ]
