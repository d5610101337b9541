"""Signs that a related table shows more than was known at a row's time. No label is read here."""

from __future__ import annotations

import numpy as np
import pandas as pd

from featurekiln.steps.aggregation.related import Pairs, Related
from featurekiln.steps.aggregation.timeline import STRAYS, midnights
from featurekiln.tables.frame import Frame

_MOSTLY = 2 / 3  # more than the half that a reading every twelve hours has
_LOOKED_AT_ROWS = 5000


def day_zone(cells: pd.Series, times: np.ndarray) -> str | None:
    """The zone in which most of these times are midnight, as those of dates are."""
    if len(times) > _LOOKED_AT_ROWS:
        times = np.random.default_rng(0).choice(
            times, _LOOKED_AT_ROWS
        )  # a stride could keep step with the day
    times = times[~np.isnat(times)]
    own = getattr(getattr(cells.dtype, "tz", None), "key", "UTC")
    for zone in dict.fromkeys([own, "UTC"]):
        if np.count_nonzero(midnights(times, zone) == times) > _MOSTLY * len(times):
            return zone
    return None


def later_dates(table: Related, link: Pairs, ours: Frame, time: str) -> list[str]:
    """The columns in which the rows of a table without times often have a date after that of our row."""
    names = [name for name in table.frame if table.frame.kind(name) == "date" and name not in link.values()]
    if not names:
        return []
    timeline = table.timeline(link)
    theirs = timeline.codes([table.frame[name] for name in link.values()], table.frame.n_rows)
    codes = timeline.codes([ours[name] for name in link], ours.n_rows)
    moments, found = ours.array(time)[codes >= 0], []
    for name in names:
        last = pd.Series(table.frame.array(name)).groupby(theirs).max().reindex(codes[codes >= 0]).to_numpy()
        if np.count_nonzero(last > moments) > STRAYS * np.count_nonzero(~np.isnat(last)):
            found.append(name)
    return found
