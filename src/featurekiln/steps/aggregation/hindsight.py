"""Signs that a related table shows more than was known at a row's time. No label is read here."""

from __future__ import annotations

import numpy as np
import pandas as pd

from featurekiln.errors import KilnError
from featurekiln.steps.aggregation.related import Pairs, Related
from featurekiln.steps.aggregation.timeline import STRAYS, midnights
from featurekiln.tables.cells import plain
from featurekiln.tables.column_types import read_column
from featurekiln.tables.frame import Frame

_MOSTLY = 2 / 3  # more than the half that a reading every twelve hours has
_LOOKED_AT_ROWS = 5000


def day_zone(cells: pd.Series, times: np.ndarray) -> str | None:
    """The zone in which most of these times are midnight, as those of dates are."""
    if len(times) > _LOOKED_AT_ROWS:
        # At random, because a stride could keep step with the day.
        times = np.random.default_rng(0).choice(times, _LOOKED_AT_ROWS)
    times = times[~np.isnat(times)]
    own = getattr(getattr(plain(cells[:1]).dtype, "tz", None), "key", "UTC")
    for zone in dict.fromkeys([own, "UTC"]):
        if np.count_nonzero(midnights(times, zone) == times) > _MOSTLY * len(times):
            return zone
    return None


def reads_as_dates(cells: pd.Series) -> bool:
    try:
        return all(read_column(part)[0].kind == "date" for part in (cells.dropna()[:_LOOKED_AT_ROWS], cells))
    except KilnError:
        return False


def late_columns(
    table: Related, link: Pairs, ours: Frame, time: str, allowed: list[str], same_day: bool = True
) -> list[str]:
    """The dates that often lie after our rows' times. Of events, those that lie after the event's own."""
    if table.time is None:
        last = _last_dates(table, link, ours, skipped={*link.values(), *allowed})
        return [name for name in last if _is_late(last[name].to_numpy(), ours.array(time), same_day)]
    late = []
    for join in table.joins:
        other = table.lookups[join.table]
        theirs = other.made_from(late_columns(other, join.link, table.frame, table.time, allowed))
        late += [here for here, there in join.names.items() if there in theirs and here not in allowed]
    return late


def _last_dates(table: Related, link: Pairs, ours: Frame, skipped: set[str]) -> pd.DataFrame:
    """For each of our rows, the latest value of each date column among the table's rows with its key."""
    names = [name for name in table.frame if table.frame.kind(name) == "date" and name not in skipped]
    if not names:
        return pd.DataFrame()
    timeline = table.timeline(link)
    theirs = timeline.codes([table.frame[key] for key in link.values()], table.frame.n_rows)
    last = table.frame.select(names).to_pandas()[theirs >= 0].groupby(theirs[theirs >= 0]).max()
    return last.reindex(timeline.codes([ours[key] for key in link], ours.n_rows))


def _is_late(dates: np.ndarray, moments: np.ndarray, same_day: bool) -> bool:
    """A bare date on the row's own day may be either side of it. Some customers order as they join."""
    n_known = np.count_nonzero(~np.isnat(dates))
    unsure = (dates == midnights(moments, "UTC")) & (dates < moments)
    is_late = np.count_nonzero(dates > moments) > STRAYS * n_known
    return bool(is_late or (same_day and np.count_nonzero(unsure) > n_known / 2))
