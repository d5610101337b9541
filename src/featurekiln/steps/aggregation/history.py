"""Related tables after training: read again when they change, and refused when they fall short."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featurekiln.errors import KilnError, listed, suggestion, within
from featurekiln.steps.aggregation.hindsight import day_zone
from featurekiln.steps.aggregation.related import Related
from featurekiln.steps.aggregation.statistics import DAY
from featurekiln.tables.card import RelatedCard
from featurekiln.tables.frame import Column, Frame, Keys
from featurekiln.tables.keys import as_keys, keys_from
from featurekiln.tables.names import match_names
from featurekiln.tables.read import file_and_part, read_cells
from featurekiln.tables.schema import as_table, to_frame

# For each table's name: a path, a DataFrame, or a card entry with `table` and `related`.
Newer = Mapping[str, Any] | None

_LEAST_DAYS = 3  # a short extract may hold one midnight by chance
_SILENCES = 3  # history is stale after this many times the longest silence of training
_GRACE_SHARE, _MOST_GRACE = 0.02, 2 * DAY  # a log that was never silent may still be a little late


def file_stamp(path: Path) -> list[int] | None:
    """Changes whenever the file does."""
    path = file_and_part(path)[0]
    if not path.exists():
        return None
    files = [part.stat() for part in (path, *path.rglob("*"))] if path.is_dir() else [path.stat()]
    return [number for file in files for number in (file.st_mtime_ns, file.st_ctime_ns, file.st_size)]


def stamp_of(table: Related) -> list[int]:
    paths = filter(None, [table.path, table.test_path])
    return [number for path in paths for number in file_stamp(Path(path)) or ()]


def with_test_file(table: Related, path: Path, rows_before: int) -> Related:
    """A table's own history was read together with the card's test rows, and must be so again."""
    table = replace(table, test_path=str(path.expanduser().resolve()), rows_before_test=rows_before)
    return replace(table, stamp=stamp_of(table))


def patience(table: Related, moments: np.ndarray) -> int:
    """For how many microseconds after its last event, or its last label, the table can still serve a row."""
    clock, ticks = table.clock(), np.sort(moments[~np.isnat(moments)].view(np.int64))
    series = [clock.times, table.known(late=True).times] if table.outcomes.target else [clock.times]
    silence = max(_longest_silence(times[times >= clock.start], ticks) for times in series)
    return int(max(_SILENCES * silence, min(_GRACE_SHARE * (clock.end - clock.start), _MOST_GRACE)))


def _longest_silence(times: np.ndarray, ticks: np.ndarray) -> float:
    latest, usual = np.searchsorted(times, ticks) - 1, np.diff(np.unique(times[-1000:]))
    silences = ticks[latest >= 0] - times[latest[latest >= 0]]
    return float(max(silences.max(initial=0), np.median(usual) if len(usual) else 0))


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
        elif table.path and (table.cells is None or stamp_of(table) != table.stamp):
            for path in filter(None, [table.path, table.test_path]):
                if file_stamp(Path(path)) is None:
                    raise KilnError(f'it was at "{path}", which is gone. Give its new place under `related`.')
            table = _read_files(table)
        elif table.cells is None:
            raise KilnError("it was a DataFrame in training, and is not stored. Pass it under `related`.")
    return table if lookups == table.lookups else replace(table, lookups=lookups)


def _read(table: Related, source: Any) -> Related:
    if isinstance(source, pd.DataFrame) or hasattr(source, "to_pandas"):
        return replace(_with_cells(table, as_table(source)), path=None, test_path=None, stamp=None)
    if not isinstance(source, str | Path):
        raise KilnError(f"it cannot be a {type(source).__name__}. Give a path or a DataFrame.")
    path = str(Path(source).expanduser().resolve())
    given = replace(table, path=path, test_path=None)
    is_read = table.cells is not None and (path, stamp_of(given)) == (table.path, table.stamp)
    return table if is_read else _read_files(given)


def _with_cells(table: Related, cells: pd.DataFrame) -> Related:
    """A later export may have lost its times of day."""
    frame, zone = to_frame(cells, table.schema), table.day_zone
    if table.time and zone is None:
        times = frame.array(table.time)
        zone = day_zone(match_names(cells, [table.time])[table.time], times)
        zone = zone if zone and len(pd.unique(times)) >= _LEAST_DAYS else None
    return replace(table, cells=frame, day_zone=zone)


def _read_files(table: Related) -> Related:
    table = _with_cells(replace(table, stamp=stamp_of(table)), read_cells(str(table.path)))
    return _with_test_rows(table, read_cells(table.test_path)) if table.test_path else table


def _with_test_rows(table: Related, test_cells: pd.DataFrame) -> Related:
    """But for those that the labelled table has taken in since, which are known by their keys and time."""
    cells = table.cells
    assert cells is not None
    # It may lack the columns that the card drops.
    test = to_frame(match_names(test_cells, table.schema).reindex(columns=list(table.schema)), table.schema)
    if cells.n_rows != table.rows_before_test:
        keys = {table.time, *(name for link in table.links for name in link.values())}
        names = [name for name in cells if name in keys]
        held, given = (pd.MultiIndex.from_frame(part.select(names).to_pandas()) for part in (cells, test))
        test = test.take(np.flatnonzero(~given.isin(held)))
    both = {name: _joined(cells[name], test[name]) for name in cells}
    return replace(table, cells=Frame(both, cells.n_rows + test.n_rows))


def _joined(first: Column, second: Column) -> Column:
    if isinstance(first, Keys):
        return keys_from(np.concatenate([first.strings(), as_keys(second).strings()]), first.kind)
    return np.concatenate([first, np.asarray(second)])


def refuse_short_history(table: Related, moments: np.ndarray, late: bool, reach: int | None) -> None:
    """`reach` is how far the features look back, in microseconds. None is all time."""
    known, ticks = table.known(late), moments[~np.isnat(moments)].view(np.int64)
    if len(ticks) == 0:
        return
    if len(known.times) == 0:
        lacking = "a time and a label" if late else "a time"
        raise KilnError(f'"{table.name}" has no row with {lacking}. Give its history under `related`.')
    if ticks.max() - known.end > table.patience:
        ending = f'the history in "{table.name}" ends at {last_time(table)}'
        remedy = "Update the table, or give a newer one under `related`."
        if late:
            ending = f'the last label in "{table.name}" became known at {_moment(known.end + 1)}'
            remedy = "Add the later labels, or train with a `horizon` as long as you predict ahead."
        raise KilnError(
            f"{ending}, but a row is to be predicted at {_moment(int(ticks.max()))}. "
            f"Training never saw so long a silence, and the features would be wrong. {remedy}"
        )
    first = table.start if table.clock().holds(table.start) else table.clock().start
    needed = table.start if reach is None else max(table.start, int(ticks.min()) - reach)
    if first - needed > table.patience:
        raise KilnError(
            f'the history in "{table.name}" starts at {_moment(first)}, but the features look back to '
            f"{_moment(needed)}. Give the earlier rows together with the new ones."
        )


def last_time(table: Related) -> pd.Timestamp:
    """In UTC where the table has zoned times."""
    assert table.time is not None
    clock = table.clock()
    last = pd.Timestamp(clock.end, unit="us") if len(clock.times) else pd.NaT
    return last.tz_localize("UTC") if table.schema[table.time].zoned else last


def _moment(ticks: int) -> pd.Timestamp:
    return pd.Timestamp(ticks, unit="us").floor("s")
