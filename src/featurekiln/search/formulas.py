"""Candidates that are arithmetic on a row's own cells."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, product

from featurekiln.search.candidates import Material, Scope
from featurekiln.steps import Formula, RowStats
from featurekiln.steps.contract import Step
from featurekiln.steps.creation.row_stats import Statistic
from featurekiln.steps.creation.standardised import learn_standard
from featurekiln.tables.names import quoted, safe_name

_LIKE_STATS: tuple[Statistic, ...] = ("mean", "std", "min", "max")


def row_wise(material: Material, scope: Scope, fresh: list[str] | None) -> Iterator[Step]:
    """Pairs of columns; or, given the `fresh` winners of a round, each of those with each column."""
    numbers = material.plain_numbers[: scope.numbers]
    if fresh is None:
        pairs = [
            pair for pair in combinations(material.numbers[: scope.numbers], 2) if set(pair) & set(numbers)
        ]
        yield from _over_like_columns(material)
    else:
        winners = [name for name in material.numbers if name in fresh][: scope.numbers // 2]
        pairs = list(product(winners, numbers))
    names = sorted({name for pair in pairs for name in pair})
    spreads = dict(zip(names, learn_standard(material.frame, names)["scale"].tolist(), strict=True))
    for left, right in pairs:
        yield from _arithmetic(left, right, spreads[left] / spreads[right])


def _arithmetic(left: str, right: str, spread_ratio: float) -> Iterator[Step]:
    a, b = quoted(left), quoted(right)
    forms = {"times": f"{a} * {b}", "over": f"{a} / {b}"}
    if 0.05 < spread_ratio < 20:
        forms |= {"plus": f"{a} + {b}", "minus": f"{a} - {b}"}
    if 0 < spread_ratio <= 0.6 or 1.6 <= spread_ratio < math.inf:
        # The sum and difference of the standardised columns, up to a constant.
        forms |= {
            "plus_scaled": f"{a} + {spread_ratio:.2g} * {b}",
            "minus_scaled": f"{a} - {spread_ratio:.2g} * {b}",
        }
    for word, expression in forms.items():
        yield Formula(name=safe_name(f"{left}_{word}_{right}"), expression=expression)


def _over_like_columns(material: Material) -> Iterator[Step]:
    """Columns are alike when their names share a first or a last word."""
    families = defaultdict(list)
    for name in sorted(set(material.numbers) - set(material.made)):
        words = re.findall(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+", name)
        for end in {(0, words[0]), (1, words[-1])} if words else ():
            families[end].append(name)
    distinct = {tuple(names): word for (_, word), names in sorted(families.items()) if len(names) >= 3}
    for names, word in list(distinct.items())[:20]:
        for stat in _LIKE_STATS:
            yield RowStats(list(names), stats=(stat,), name=f"{word}_columns")
