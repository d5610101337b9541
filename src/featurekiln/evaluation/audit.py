"""Reasons to doubt a score, each with the command that puts it right."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from featurekiln.engineer.dataset import Dataset
from featurekiln.engineer.settings import Settings
from featurekiln.errors import KilnError, listed
from featurekiln.evaluation.drift import described, drifted, profile_of
from featurekiln.evaluation.findings import Finding, Rerun
from featurekiln.evaluation.leaks import Leak, Neighbours, find_leaks
from featurekiln.tables.frame import Column, Frame, Keys, is_missing

_ENTITY_NAME = re.compile(
    r"(?i:(^|[\W_])(id|nbr|no|key|uuid|patient|customer|user|client|subject|account|member))$|[a-z]I[dD]$"
)
_MAX_DRIFT_ROWS = 50_000


def audit(dataset: Dataset, settings: Settings, rerun: Rerun | None = None) -> list[Finding]:
    """The findings, leaks first. A column that all but fixes the target by itself is an error."""
    rerun = rerun or Rerun()
    neighbours = Neighbours(dataset, settings.random_state)
    leaks = find_leaks(dataset, neighbours)
    if any(leak.stops for leak in leaks):
        raise _refusal(leaks, dataset, rerun)
    return [
        *(_leak(leak, dataset, rerun) for leak in leaks),
        *_unseen_classes(dataset),
        *_duplicates(dataset, rerun),
        *_entities(dataset, neighbours, rerun),
        *_times(dataset, neighbours, rerun),
        *_horizon(dataset, rerun),
        *_drift(dataset, rerun),
    ]


def _refusal(leaks: list[Leak], dataset: Dataset, rerun: Rerun) -> KilnError:
    """The lesser leaks are named too, to spare the user a second round."""
    card, names = dataset.card, [leak.columns[0] for leak in leaks if leak.stops]
    subject = listed(names) if len(names) == 1 else f"each of {listed(names)}"
    others = "".join(f"{leak.how} explains {leak.share:.1%} of it, too. " for leak in leaks if not leak.stops)
    return KilnError(
        f"{subject} by itself predicts the target all but perfectly. {others}"
        f"Drop what is known only afterwards:\n  {rerun.command(drop=card.drop + names)}\n"
        f"Or allow what really is known when you predict:\n  {rerun.command(allow=card.allow + names)}"
    )


def _leak(leak: Leak, dataset: Dataset, rerun: Rerun) -> Finding:
    message = (
        f"{leak.how} explains {leak.share:.1%} of the target. If that is known only afterwards, the score "
        "is false: drop it. If it is known when you predict, write allow in place of drop."
    )
    return Finding("leak", message, leak.columns, rerun.command(drop=dataset.card.drop + leak.columns))


def _unseen_classes(dataset: Dataset) -> Iterator[Finding]:
    target = dataset.rows.target
    if not target.classes:
        return
    unseen = target.values[dataset.test][~_seen_in_training(target.values, dataset)].astype(int)
    if labels := [target.classes[place] for place in np.unique(unseen)]:
        yield Finding(
            "classes",
            f"{len(unseen):,} test rows are labelled {listed(labels)}, "
            "as no training row is, so the model cannot get them right. Check how the labels are spelt.",
        )


def _duplicates(dataset: Dataset, rerun: Rerun) -> Iterator[Finding]:
    """Few columns of few levels repeat by chance. Columns moved apart from each other show how often."""
    rows, rng = dataset.rows, np.random.default_rng(0)
    if dataset.card.related:
        return  # rows with equal keys differ in their histories
    real = apart = pd.util.hash_array(rows.target.values)
    for name in sorted(dataset.usable):
        hashed = pd.util.hash_array(_values(rows.frame[name]))
        real, apart = real * 1_000_003 + hashed, apart * 1_000_003 + np.roll(hashed, rng.integers(len(rows)))
    share, by_chance = (_seen_in_training(hashes, dataset).mean() for hashes in (real, apart))
    if share >= 0.01 and share > 2 * by_chance:
        ignored = sorted({*dataset.card.drop, *dataset.schema} - {*dataset.usable})
        compared = f"t.drop(columns={ignored!r})" if ignored else "t"
        yield Finding(
            "duplicates",
            f"{share:.0%} of the test rows have an exact copy among the training rows, which flatters "
            "the score. If they are one case recorded twice, keep one of each.",
            command=_on_fewer_rows(f"~{compared}.duplicated()", dataset, rerun),
        )


def _entities(dataset: Dataset, neighbours: Neighbours, rerun: Rerun) -> Iterator[Finding]:
    card, frame = dataset.card, dataset.rows.frame
    if card.group or card.time:
        return
    found = []
    for name in frame:
        named = name in card.id or frame.kind(name) == "identifier" or bool(_ENTITY_NAME.search(name))
        if not named and frame.kind(name) != "category":
            continue
        column = frame[name]
        levels = len(pd.unique(_values(column)))
        if levels < max(20, len(column) ** 0.5 if named else len(column) / 30):
            continue
        share = (_seen_in_training(_values(column), dataset) & ~is_missing(column)[dataset.test]).mean()
        if share >= 0.05 and (named or neighbours.explained(neighbours.rows.frame[name]) >= 0.3):
            found.append((named, levels, name, share))
    if found:
        *_, name, share = max(found)
        message = (
            f'{share:.0%} of the test rows share their "{name}" with training rows. '
            "If the model is for ones that it has not met, the score is too good: declare the group."
        )
        yield Finding("entities", message, [name], rerun.command(group=name))


def _times(dataset: Dataset, neighbours: Neighbours, rerun: Rerun) -> Iterator[Finding]:
    frame = dataset.rows.frame
    if dataset.card.time or dataset.card.test is not None:
        return
    for name in dataset.usable:
        if frame.kind(name) != "date" or is_missing(frame[name]).any():
            continue
        steps = np.diff(frame.array(name).astype(np.int64))
        ordered = max((steps > 0).sum(), (steps < 0).sum()) >= 0.9 * np.count_nonzero(steps)
        if ordered or neighbours.explained(neighbours.rows.frame[name]) >= 0.1:
            sign = "The rows are in order of" if ordered else "The target moves with"
            message = (
                f'{sign} "{name}", but test rows were drawn from all dates. '
                "If the model is for later rows, the score is too good: declare the time."
            )
            yield Finding("time", message, [name], rerun.command(time=name))
            return


def _horizon(dataset: Dataset, rerun: Rerun) -> Iterator[Finding]:
    card, rule = dataset.card, dataset.rows.rule
    # The table as its own history ends with its last row, which says nothing of when labels were taken.
    events = [part for part in dataset.related.values() if part.time and not part.outcomes.columns]
    if rule.times is None or not events or not rule.horizon:
        return
    end = max(np.nanmax(part.times()) for part in events)
    # A log's last event comes a little before the log's real end.
    last = end - rule.horizon * 0.95
    if late := np.count_nonzero(rule.times > last):
        moment = np.datetime_as_string(last, "s")
        yield Finding(
            "horizon",
            f"The history ends on {np.datetime_as_string(end, 'm')}, before the horizon ({card.horizon}) of "
            f"{late:,} rows has passed. If their labels come from it they are incomplete: leave them out.",
            [str(card.time)],
            _on_fewer_rows(f"t[{card.time!r}].dt.tz_localize(None) <= {str(moment)!r}", dataset, rerun),
        )


def _drift(dataset: Dataset, rerun: Rerun) -> Iterator[Finding]:
    rows, card = dataset.rows, dataset.card
    target = card.target or "the target"
    frame = rows.frame.select(dataset.usable).with_columns({target: rows.target.values})

    def thinned(part: np.ndarray) -> Frame:
        return frame.take(np.random.default_rng(0).permutation(part)[:_MAX_DRIFT_ROWS])

    if shifts := drifted(profile_of(thinned(dataset.training)), thinned(dataset.test)):
        columns = [name for name in shifts if name != target]
        advice = "The score already includes that."
        if columns:
            advice += " See whether the model does better without the columns that moved."
        message = f"The test rows differ from the training rows in {described(shifts)}. {advice}"
        command = rerun.command(drop=card.drop + columns) if columns else ""
        yield Finding("drift", message, list(shifts), command)


def _values(column: Column) -> np.ndarray:
    return column.codes if isinstance(column, Keys) else column


def _seen_in_training(values: np.ndarray, dataset: Dataset) -> np.ndarray:
    return pd.Series(values[dataset.test]).isin(values[dataset.training]).to_numpy()


def _on_fewer_rows(condition: str, dataset: Dataset, rerun: Rerun) -> str:
    """A command that copies the rows of the table `t` that meet a condition, and runs on the copy."""
    if not isinstance(dataset.card.table, Path):
        return ""
    copy = f"{dataset.card.table.name.partition('.')[0]}_cleaned.parquet"
    script = (
        f"import featurekiln; t = featurekiln.read_table({str(dataset.card.table)!r}); "
        f"t[{condition}].to_parquet({copy!r}, index=False)"
    )
    quoted = shlex.quote(script) if re.search(r'["$`\\!]', script) else f'"{script}"'
    return f"python -c {quoted} && {rerun.command(table=copy)}"
