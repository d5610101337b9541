"""A fixed description of each key, for tables that list many keys at a few moments. No label is read here.

A few moments are too few to tell which of many similar features will hold at the next one. Given all of
them, a model can average their noise.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from featurekiln.engineer.related_proposals import (
    MANY_LEVELS,
    Proposal,
    columns_of,
    count_levels,
    in_order,
    place_of,
    time_scales,
    without_refunds,
)
from featurekiln.recipe.draft import Draft
from featurekiln.steps import Window
from featurekiln.steps.aggregation.linked import Linked
from featurekiln.steps.aggregation.related import Pairs, Related
from featurekiln.tables.frame import KEY_KINDS

_FEW_MOMENTS = 24
_ONCE = 0.95  # the share of rows that must be the first of their key and moment


def profile_steps(draft: Draft) -> list[Linked]:
    """The most telling first. Totals are rates, so that they do not grow with the history."""
    return in_order(
        proposal
        for _, table in sorted(draft.context.related.items())
        for link in table.links
        if table.time and _lists_keys(draft, table, link)
        for proposal in _profile(table, link, draft)
    )


def _lists_keys(draft: Draft, table: Related, link: Pairs) -> bool:
    """Whether the rows list many keys at each of a few moments, nearly all of them once."""
    rows = draft.rows.frame
    if not link or any(name not in rows for name in link):
        return False
    moments, places = np.unique(rows.array(str(draft.context.time)), return_inverse=True)
    if len(moments) > _FEW_MOMENTS:
        return False
    codes = table.timeline(link).codes([rows[name] for name in link], rows.n_rows)
    pairs = (codes * len(moments) + places)[codes >= 0]
    return len(np.unique(pairs)) > max(MANY_LEVELS * len(moments), _ONCE * len(pairs))


def _profile(table: Related, link: Pairs, draft: Draft) -> Iterator[Proposal]:
    windows, at = time_scales(table, link, draft.rows.frame, str(draft.context.time)), place_of(table, link)
    if not windows:
        return
    rates: dict[str, Any] = {"half_lives": windows[-2:], "per_day": True, **at}
    yield 0, Window([], stats=["count", "decayed_count"], **rates)
    yield 0, Window([], stats=["since_first", "mean_gap"], **at)
    for where in dict.fromkeys([None, without_refunds(table, link, draft)]):
        yield 0, Window([], stats=["since_last"], where=where, **at)
        yield 0, Window([], stats=["active_days", "decayed_active_days"], where=where, **rates)
        yield 3, Window([], stats=["active_days"], windows=windows[-3:], where=where, **at)
    for place, name in enumerate(columns_of(table, link, "number")):
        yield place / 5 + 1, Window([name], stats=["sum", "decayed_sum"], **rates)
        yield place / 5 + 1, Window([name], stats=["mean", "median"], **at)
        yield place / 2 + 3, Window([name], stats=["max", "std"], windows=windows[-1:], **at)
    for place, name in enumerate(columns_of(table, link, *KEY_KINDS)):
        if count_levels(table, name) > MANY_LEVELS:
            yield place / 5 + 1, Window([name], stats=["distinct"], per_day=True, **at)
            yield place / 5 + 2, Window([name], stats=["commonness"], **at)
