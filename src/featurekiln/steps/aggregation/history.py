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
from featurekiln.steps.aggregation.timeline import STRAYS
from featurekiln.tables.card import RelatedCard
from featurekiln.tables.frame import Column, Frame, Keys
from featurekiln.tables.keys import as_keys, keys_from
from featurekiln.tables.names import match_names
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


def stamp_of(table: Related) -> list[int]:
    paths = filter(None, [table.path, table.test_path])
    return [number for path in paths for number in file_stamp(Path(path)) or ()]


def patience(table: Related, moments: np.ndarray) -> int:
    """For how many microseconds after its last event, or its last label, the table can still serve a row."""
    clock, ticks = table.clock(), np.sort(moments[~np.isnat(moments)].view(np.int64))
    series = [table.known_times(late) for late in {False, table.outcomes.target is not None}]
    silence = max(_longest_silence(times[times >= clock.start], ticks) for times in series)
    return int(max(_SILENCES * silence, min(_GRACE_SHARE * (clock.times[-1] - clock.start), _MOST_GRACE)))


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
        cells = to_frame(as_table(source), table.schema)
        return replace(table, cells=cells, path=None, test_path=None, stamp=None)
    if not isinstance(source, str | Path):
        raise KilnError(f"it cannot be a {type(source).__name__}. Give a path or a DataFrame.")
    path = str(Path(source).expanduser().resolve())
    given = replace(table, path=path, test_path=None)
    is_read = table.cells is not None and (path, stamp_of(given)) == (table.path, table.stamp)
    return table if is_read else _read_files(given)


def _read_files(table: Related) -> Related:
    stamp, cells = stamp_of(table), to_frame(read_cells(str(table.path)), table.schema)
    if table.test_path:
        # It may lack the columns that the card drops.
        test = match_names(read_cells(table.test_path), table.schema).reindex(columns=list(table.schema))
        cells = _with_test_rows(cells, to_frame(test, table.schema))
    return replace(table, cells=cells, stamp=stamp)


def _with_test_rows(cells: Frame, test: Frame) -> Frame:
    """Unless the table has taken them in since."""
    ours, theirs = (pd.util.hash_pandas_object(part.to_pandas(), index=False) for part in (cells, test))
    if theirs.isin(ours).mean() > 0.5:
        return cells
    return Frame({name: _joined(cells[name], test[name]) for name in cells}, cells.n_rows + test.n_rows)


def _joined(first: Column, second: Column) -> Column:
    if isinstance(first, Keys):
        return keys_from(np.concatenate([first.strings(), as_keys(second).strings()]), first.kind)
    return np.concatenate([first, np.asarray(second)])


def refuse_short_history(table: Related, moments: np.ndarray, late: bool, reach: int | None) -> None:
    """`reach` is how far the features look back, in microseconds. None is all time."""
    times, ticks = table.known_times(late), moments[~np.isnat(moments)].view(np.int64)
    if len(ticks) == 0:
        return
    if len(times) == 0:
        lacking = "a time and a label" if late else "a time"
        raise KilnError(f'"{table.name}" has no row with {lacking}. Give its history under `related`.')
    if (end := _end_before(times, int(ticks.max()), table.patience)) is not None:
        ending = f'the history in "{table.name}" ends at {_shown(table, end)}'
        remedy = "Update the table, or give a newer one under `related`."
        if late:
            ending = f'the last label in "{table.name}" became known at {_moment(end + 1)}'
            remedy = "Add the later labels, or train with a `horizon` as long as you predict ahead."
        raise KilnError(
            f"{ending}, but a row is to be predicted at {_moment(int(ticks.max()))}. "
            f"Training never saw so long a silence, and the features would be wrong. {remedy}"
        )
    first = table.clock().start
    needed = table.start if reach is None else max(table.start, int(ticks.min()) - reach)
    if first - needed > table.patience:
        raise KilnError(
            f'the history in "{table.name}" starts at {_moment(first)}, but the features look back to '
            f"{_moment(needed)}. Give the earlier rows together with the new ones."
        )


def _end_before(times: np.ndarray, moment: int, patience: int) -> int | None:
    """The last time, if it is too long before the moment. A few far later ones are slips, not history."""
    place = int(np.searchsorted(times, moment + patience, side="right"))
    if place == 0 or len(times) - place > STRAYS * len(times):
        return None
    return int(times[place - 1]) if moment - times[place - 1] > patience else None


def last_time(table: Related) -> pd.Timestamp:
    times = table.clock().times
    return _shown(table, int(times[-1]) if len(times) else None)


def _shown(table: Related, ticks: int | None) -> pd.Timestamp:
    """In UTC where the table has zoned times."""
    moment = pd.NaT if ticks is None else pd.Timestamp(ticks, unit="us")
    return moment.tz_localize("UTC") if table.schema[str(table.time)].zoned else moment


def _moment(ticks: int) -> pd.Timestamp:
    return pd.Timestamp(ticks, unit="us").floor("s")
