"""What is worth trying on a related table, from its shape alone. No label is read here."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from featurekiln.recipe.draft import Draft
from featurekiln.steps import Children, Formula, Latest, Lookup, Window
from featurekiln.steps.aggregation.linked import ALL, Linked, as_link, microseconds
from featurekiln.steps.aggregation.related import Pairs, Related
from featurekiln.steps.aggregation.sources import has_children
from featurekiln.steps.aggregation.statistics import STATISTICS, TOTALS
from featurekiln.tables.frame import KEY_KINDS, Frame
from featurekiln.tables.keys import as_keys
from featurekiln.tables.names import free_name, quoted, safe_name

# Each is about twice the last. From a week on they are whole weeks, so that the weekday has no effect.
LADDER = [
    *("1s", "2s", "5s", "15s", "30s", "1m", "2m", "5m", "15m", "30m", "1h", "2h", "4h", "8h", "12h"),
    *("1d", "2d", "4d", "7d", "14d", "28d", "56d", "112d", "182d", "364d", "728d", "1456d"),
]
_LENGTHS = np.array([microseconds(length) for length in LADDER])
_FOUR_WEEKS = _LENGTHS[LADDER.index("28d")]
_WINDOWS = 4
_PROBED_ROWS = 2000
_FEW_EVENTS = 3
_FEW_LEVELS, MANY_LEVELS = 30, 250
_SHARES = 4
_PAIRS, _PAIRED_EVENTS = 10, 20_000_000  # each pair of links keeps a sorted copy of its table
_REFUNDS = 0.001, 0.1  # shares of the rows
_LAGS = [2, 3, 7, 12, 24]  # the last few, and a week of days, a year of months or a day of hours

Proposal = tuple[float, Linked]  # the lower the number, the sooner it gets a place


def first_proposals(draft: Draft) -> list[Linked]:
    """The most promising first: every link gets its plain features before any gets its rarer ones."""
    proposals: list[Proposal] = []
    for _, table in sorted(draft.context.related.items()):
        links = [link for link in table.links if all(name in draft.rows.frame for name in link)]
        for link in links:
            proposals += _of_events(table, link, draft) if table.time else _of_static(table, link)
        if table.time:
            proposals += _of_two_links(table, links, draft)
    return in_order(proposals)


def in_order(proposals: Iterable[Proposal]) -> list[Linked]:
    return [step for _, step in sorted(proposals, key=lambda proposal: proposal[0])]


def time_scales(table: Related, link: Pairs, rows: Frame, time: str) -> list[str]:
    """From the shortest window in which many rows see a few events, to the longest that most can fill."""
    rows = rows.select([*link, time]).take(np.arange(0, rows.n_rows, max(1, rows.n_rows // _PROBED_ROWS)))
    search = table.search(rows, link, time)
    ends = search.edge(0)
    most = ends - search.edge(None)
    if not most.any():
        return []
    history = np.median(search.moments[most > 0]) - table.clock().start
    longest = max(0, int(np.searchsorted(_LENGTHS, history, side="right")) - 1)
    filled = [np.mean((ends - search.edge(length))[most > 0] >= _FEW_EVENTS) for length in _LENGTHS[:longest]]
    shortest = min(int(np.searchsorted(filled, 0.25)), max(0, longest - _WINDOWS + 1))
    return [
        LADDER[place] for place in np.unique(np.linspace(shortest, longest, _WINDOWS).round().astype(int))
    ]


def columns_of(table: Related, link: Pairs, *kinds: str) -> list[str]:
    """Labels come first, and then the table's own order."""
    names = [name for name in table.offered if table.frame.kind(name) in kinds and name not in link.values()]
    return sorted(names, key=lambda name: name not in table.outcomes.columns)


def count_levels(table: Related, name: str) -> int:
    return len(as_keys(table.frame[name]).levels)


def _copyable(table: Related, link: Pairs) -> list[str]:
    categories = [
        name
        for name in columns_of(table, link, "category")
        if count_levels(table, name) <= MANY_LEVELS and name not in table.outcomes.columns
    ]
    return [*columns_of(table, link, "number"), *categories]


def _earlier_rows(table: Related, draft: Draft) -> np.ndarray:
    return np.flatnonzero(table.times() < draft.rows.frame.array(str(draft.context.time)).max())


def without_refunds(table: Related, link: Pairs, draft: Draft) -> str | None:
    """A filter on an amount that is seldom negative. Refunds and corrections are no sign of activity."""
    rows, (least, most) = _earlier_rows(table, draft), _REFUNDS
    for name in columns_of(table, link, "number"):
        if name not in table.outcomes.columns and least < np.mean(table.frame.array(name)[rows] < 0) < most:
            return f"{quoted(name)} > 0"
    return None


def place_of(table: Related, link: Pairs) -> dict[str, Any]:
    return {"table": table.name, "by": [as_link(link)] if link else []}


def _of_static(table: Related, link: Pairs) -> Iterator[Proposal]:
    at = place_of(table, link)
    if not has_children(table, link):
        for place, name in enumerate([*_copyable(table, link), *columns_of(table, link, "date")]):
            yield place / 20, Lookup([name], **at)
        return
    yield 0, Children([], stats=["count"], **at)
    for place, name in enumerate(columns_of(table, link, "number")):
        yield place / 5 + 1, Children([name], stats=["mean", "sum", "min", "max", "std"], **at)
    for place, name in enumerate(columns_of(table, link, *KEY_KINDS)):
        yield place / 5 + 2, Children([name], stats=["distinct"], **at)
        if count_levels(table, name) <= _FEW_LEVELS:
            yield place / 5 + 2, Children([name], stats=["share"], **at)


def _of_events(table: Related, link: Pairs, draft: Draft) -> Iterator[Proposal]:
    time = str(draft.context.time)
    windows, at = time_scales(table, link, draft.rows.frame, time), place_of(table, link)
    if not windows:
        return
    half_lives, longest = windows[-3:], windows[-1:]
    yield 0, Window([], stats=["count"], windows=[*windows, ALL], **at)
    yield 0, Window([], stats=["since_last", "since_first", "mean_gap"], **at)
    yield 1, Window([], stats=["count", "active_days"], per_day=True, **at)
    yield 2, Window([], stats=["decayed_count"], half_lives=half_lives, per_day=True, **at)
    if days := [window for window in windows if window[-1] == "d" and window != "1d"]:
        yield 2, Window([], stats=["active_days"], windows=[*days, ALL], **at)
    if (hours := _hours_from(windows[0])) and _history(draft, table.name) > _FOUR_WEEKS:
        # A busy key's count follows the hour and the weekday. What is unusual shows against last week's.
        for compare in ("ratio", "difference"):
            weekly: dict[str, Any] = {"versus_earlier": "7d", "compare": compare}
            yield 1, Window([], stats=["count"], windows=hours, **weekly, **at)
    if where := without_refunds(table, link, draft):
        real: dict[str, Any] = {"where": where, **at}
        yield 1, Window([], stats=["since_last", "active_days"], **real)
        yield 1, Window([], stats=["active_days"], per_day=True, **real)
        if days:
            yield 2, Window([], stats=["active_days"], windows=days, **real)
    for place, name in enumerate(_copyable(table, link)):
        yield place / 20, Latest([name], **at)
    for place, name in enumerate(columns_of(table, link, "number")):
        later = place / 5
        yield later + 1, Window([name], stats=["mean"], windows=[*windows, ALL], **at)
        if link:
            # What a key has of its own, whatever the season did to all of them.
            own: dict[str, Any] = {"over": "all_keys", "compare": "difference"}
            yield later + 2, Window([name], stats=["mean"], windows=windows[-2:], **own, **at)
        yield later + 2, Window([name], stats=["ewm"], half_lives=windows[:3], **at)
        yield (
            later + 2,
            Window([name], stats=["sum", "decayed_sum"], half_lives=half_lives, per_day=True, **at),
        )
        yield later + 3, Window([name], stats=["sum"], windows=[*windows, ALL], **at)
        yield later + 4, Window([name], stats=["min", "max", "std"], windows=[windows[0], *longest], **at)
    earlier = _earlier_rows(table, draft)
    for place, name in enumerate(columns_of(table, link, *KEY_KINDS)):
        is_label = name in table.outcomes.columns
        if not is_label:
            yield place / 5 + 2, Window([name], stats=["distinct"], windows=[*windows[1::2], ALL], **at)
        if count_levels(table, name) <= _FEW_LEVELS:
            levels = as_keys(table.frame[name][earlier]).commonest(_SHARES)
            lengths = [*(windows if is_label else longest), ALL]
            yield (
                0 if is_label else place / 5 + 3,
                Window([name], stats=["share"], levels=levels, windows=lengths, **at),
            )


def _hours_from(shortest: str) -> list[str]:
    return [length for length in ("1h", "2h", "4h", "8h") if LADDER.index(length) >= LADDER.index(shortest)]


def _of_two_links(table: Related, links: list[Pairs], draft: Draft) -> Iterator[Proposal]:
    """What an airline does at one airport shows neither by airline nor by airport."""
    pairs = [a | b for a, b in combinations(links, 2) if len(set((a | b).values())) == len(a) + len(b)]
    most = min(_PAIRS, _PAIRED_EVENTS // table.frame.n_rows)
    for link in [link for link in pairs if link not in links][:most]:
        if windows := time_scales(table, link, draft.rows.frame, str(draft.context.time)):
            names = columns_of(table, link, "number")[:1]
            stats: Any = ["ewm"] if names else ["decayed_count"]
            yield 1, Window(names, stats=stats, half_lives=windows, **place_of(table, link))


def ages(draft: Draft, names: Sequence[str]) -> list[Formula]:
    """A looked-up date says most as its distance from the row's time."""
    time, dates = draft.context.time, [name for name in names if draft.rows.frame.kind(name) == "date"]
    return [
        Formula(
            name=free_name(safe_name(f"days_since_{name}"), draft.rows.frame),
            expression=f"{quoted(str(time))} - {quoted(name)}",
        )
        for name in dates
        if time not in (None, name)
    ]


def variants(winners: Sequence[Linked], draft: Draft) -> list[Window]:
    """Near relations of single features, those of the best first."""
    steps: list[Window] = []
    for winner in winners:
        if isinstance(winner, Window):
            steps += _window_variants(winner)
        elif (
            isinstance(winner, Latest)
            and draft.context.related[winner.table].frame.kind(winner.column) == "number"
        ):
            steps.append(Window(winner.names, table=winner.table, by=winner.by, stats=["lag"], lags=_LAGS))
    # In training, a window longer than the history is the same as all time. Later it is not.
    return [step for step in steps if (step.reach() or 0) <= _history(draft, step.table)]


def independent_values(unit: Window, draft: Draft, every: int) -> float:
    """Roughly how many separate things a single feature has seen: its keys times its disjoint windows."""
    (stat,), (window,) = unit.stats, unit.windows
    if stat in ("since_last", "last", "lag"):
        return np.inf
    rows = draft.rows.frame.select(unit.inputs()).take(np.arange(0, len(draft.rows), every))
    keys = [rows[name] for name in unit.link]
    codes = draft.context.related[unit.table].timeline(unit.link).codes(keys, rows.n_rows)
    sizes = np.bincount(codes[codes >= 0])
    n_keys = sizes.sum() ** 2 / max(1, int((sizes * (sizes - 1)).sum()))
    span = np.ptp(rows.array(str(unit.time))).astype(np.int64)
    length = microseconds(unit.half_lives[0] if STATISTICS[stat].varies == "half_lives" else window)
    return n_keys * (1 + span / (length or np.inf))


def _history(draft: Draft, table: str) -> int:
    last = draft.rows.frame.array(str(draft.context.time)).max()
    return int(last.astype(np.int64)) - draft.context.related[table].start


def _window_variants(winner: Window) -> Iterator[Window]:
    (stat,), (window,) = winner.stats, winner.windows
    if STATISTICS[stat].varies == "half_lives":
        yield from (replace(winner, half_lives=[length]) for length in _beside(winner.half_lives[0], -1, 1))
        window = winner.half_lives[0]
        plain: Any = "mean" if stat == "ewm" else stat.removeprefix("decayed_")
        winner = replace(winner, stats=[plain], windows=[window], half_lives=[])
        (stat,) = winner.stats
    elif window != ALL:
        yield from (replace(winner, windows=[length]) for length in _beside(window, -1, 1))
    if winner.versus_earlier:
        return
    compare: Any = "ratio" if stat in TOTALS else "difference"
    if stat in ("mean", "sum"):
        yield replace(winner, stats=["median" if stat == "mean" else "max"], per_day=False)
    if window != ALL:
        yield from (replace(winner, over=length, compare=compare) for length in [*_beside(window, 3), ALL])
    if winner.link and window != ALL:  # all keys over all time would make each new row read the whole table
        yield replace(winner, over="all_keys", compare=compare)
        yield replace(winner, by=[], over=None)


def _beside(length: str, *steps: int) -> list[str]:
    place = LADDER.index(length)
    return [LADDER[place + step] for step in steps if 0 <= place + step < len(LADDER)]
