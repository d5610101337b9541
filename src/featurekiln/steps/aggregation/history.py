"""Related tables after training: read again when they change, and refused when they fall short."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featurekiln.errors import KilnError, listed, suggestion, within
from featurekiln.steps.aggregation.related import Related
from featurekiln.steps.aggregation.statistics import DAY
from featurekiln.tables.card import RelatedCard
from featurekiln.tables.read import file_and_part, read_cells
from featurekiln.tables.schema import as_table, to_frame

# For each table's name: a path, a DataFrame, or a card entry with `table` and `related`.
Newer = Mapping[str, Any] | None

_SILENCES = 3  # history is stale after this many times the longest silence of training
_GRACE_SHARE, _MOST_GRACE = 0.02, 2 * DAY  # a log that was never silent may still be a little late


def file_stamp(path: Path) -> list[int] | None:
    """Changes whenever the file does."""
    path = file_and_part(path)[0]
    if not path.exists():
        return None
    files = [part.stat() for part in (path, *path.rglob("*"))] if path.is_dir() else [path.stat()]
    return [number for file in files for number in (file.st_mtime_ns, file.st_ctime_ns, file.st_size)]


def patience(table: Related, moments: np.ndarray) -> int:
    """For how many microseconds after its last event the table can still serve a row."""
    times, ticks = table.clock().times, moments[~np.isnat(moments)].view(np.int64)
    latest = np.searchsorted(times, np.sort(ticks)) - 1
    silences = (np.sort(ticks) - times[latest])[latest >= 0]
    grace = min(_GRACE_SHARE * (times[-1] - times[0]), _MOST_GRACE)
    usual = np.diff(np.unique(times[-1000:]))
    return int(max(_SILENCES * max(silences.max(initial=0), np.median(usual) if len(usual) else 0), grace))


def refreshed(tables: Mapping[str, Related], newer: Newer, known: list[str]) -> dict[str, Related]:
    """The tables as they are now. `known` also names those that no feature uses, which are ignored."""
    newer = {} if newer is None else newer
    if not isinstance(newer, Mapping):
        raise KilnError(f"`related` must say which table is which, as in {{{listed(known[:1])}: TABLE}}.")
    for name in (name for name in newer if name not in known):
        raise KilnError(f'there is no related table "{name}". {suggestion(str(name), known)}')
    return {name: _refreshed(table, newer.get(name)) for name, table in tables.items()}


def _refreshed(table: Related, given: Any) -> Related:
    entry = vars(given) if isinstance(given, RelatedCard) else given
    source, further = (
        (entry.get("table"), entry.get("related")) if isinstance(entry, Mapping) else (entry, None)
    )
    with within(f'related table "{table.name}"'):
        for key in set(entry if isinstance(entry, Mapping) else ()) - set(RelatedCard.model_fields):
            raise KilnError(f'there is no setting "{key}". {suggestion(str(key), RelatedCard.model_fields)}')
        lookups = refreshed(table.lookups, further, table.further)
        if source is not None:
            table = _read(table, source)
        elif table.path and (table.cells is None or file_stamp(Path(table.path)) != table.stamp):
            if file_stamp(Path(table.path)) is None:
                raise KilnError(
                    f'it was at "{table.path}", which is gone. Give its new place under `related`.'
                )
            table = _read(table, table.path)
        elif table.cells is None:
            raise KilnError("it was a DataFrame in training, and is not stored. Pass it under `related`.")
    return table if lookups == table.lookups else replace(table, lookups=lookups)


def _read(table: Related, source: Any) -> Related:
    if isinstance(source, pd.DataFrame):
        return replace(table, cells=to_frame(as_table(source), table.schema), path=None, stamp=None)
    if not isinstance(source, str | Path):
        raise KilnError(f"it cannot be a {type(source).__name__}. Give a path or a pandas DataFrame.")
    path = Path(source).expanduser().resolve()
    stamp = file_stamp(path)
    if table.cells is not None and (str(path), stamp) == (table.path, table.stamp):
        return table
    return replace(table, cells=to_frame(read_cells(path), table.schema), path=str(path), stamp=stamp)


def refuse_short_history(table: Related, moments: np.ndarray, late: bool, reach: int | None) -> None:
    """`reach` is how far the features look back, in microseconds. None is all time."""
    times, ticks = table.clock(late).times, moments[~np.isnat(moments)].view(np.int64)
    if len(ticks) == 0:
        return
    if len(times) == 0:
        raise KilnError(f'"{table.name}" has no row with a time. Give its history under `related`.')
    if ticks.max() - times[-1] > table.patience:
        raise KilnError(
            f'the history in "{table.name}" ends at {last_time(table)}, but a row is to be predicted at '
            f"{_moment(int(ticks.max()))}. Training never saw so long a silence, and the features "
            "would be wrong. Update the table, or give a newer one under `related`."
        )
    first = table.clock().times[0]
    needed = table.start if reach is None else max(table.start, int(ticks.min()) - reach)
    if first - needed > table.patience:
        raise KilnError(
            f'the history in "{table.name}" starts at {_moment(first)}, but the features look back to '
            f"{_moment(needed)}. Give the earlier rows together with the new ones."
        )


def last_time(table: Related) -> pd.Timestamp:
    """In UTC where the table has zoned times."""
    assert table.time is not None
    times = table.clock().times
    last = pd.Timestamp(times[-1], unit="us") if len(times) else pd.NaT
    return last.tz_localize("UTC") if table.schema[table.time].zoned else last


def _moment(ticks: int) -> pd.Timestamp:
    return pd.Timestamp(ticks, unit="us").floor("s")
