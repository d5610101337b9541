"""How later rows differ from those that a model learned from."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtri

from featurekiln.engineer.dataset import Dataset
from featurekiln.engineer.model import Model
from featurekiln.errors import listed
from featurekiln.evaluation.findings import Finding
from featurekiln.tables.frame import Column, Frame, Keys, is_missing
from featurekiln.tables.keys import UNSEEN, Levels, as_keys
from featurekiln.tables.schema import as_table, to_frame

Profile = dict[str, dict[str, Any]]  # plain lists and numbers, by column

DRIFTED = 0.25  # the population stability index that is usually taken for a large shift
_LEAST_ROWS = 30
_BY_CHANCE = 1e-4
_BINS = 10
_MAX_LEVELS = 50_000
_MAX_QUANTILE_ROWS = 50_000
_MAX_NAMED = 5


def profile(dataset: Dataset) -> Profile:
    """What `compare` needs in `Model.about["profile"]`."""
    return profile_of(dataset.rows.frame.select(dataset.usable))


def profile_of(frame: Frame) -> Profile:
    profiles = {}
    for name, column in frame.columns.items():
        cuts = _cuts(column, frame.kind(name))
        profiles[name] = cuts | {"counts": _counts(column, cuts).tolist()}
    return profiles


def compare(model: Model, table: pd.DataFrame) -> list[Finding]:
    """Drift and unseen levels in the columns that the model reads."""
    known = model.about["profile"]
    schema = {name: column_type for name, column_type in model.features.schema.items() if name in known}
    frame = to_frame(as_table(table), schema)
    findings = []
    if shifts := drifted(known, frame):
        message = f"These rows differ from the training rows in {described(shifts)}."
        advice = "Check their source and units, or train again on newer rows."
        findings.append(Finding("drift", f"{message} {advice}", list(shifts)))
    return findings + list(_unseen(known, frame))


def drifted(known: Profile, frame: Frame) -> dict[str, float]:
    """The stability index of each column that has moved far, and further than chance. The worst is first."""
    if frame.n_rows < _LEAST_ROWS:
        return {}
    shifts = {
        name: _shift(np.array(known[name]["counts"]), _counts(frame[name], known[name])) for name in frame
    }
    return {name: shifts[name] for name in sorted(shifts, key=lambda n: (-shifts[n], n)) if shifts[name]}


def described(shifts: dict[str, float]) -> str:
    named = [f'"{name}" ({index:.2f})' for name, index in shifts.items()]
    rest = f" and {len(named) - _MAX_NAMED} more" if len(named) > _MAX_NAMED else ""
    return f"{', '.join(named[:_MAX_NAMED])}{rest}; a stability index over {DRIFTED} is a large shift"


def _cuts(column: Column, kind: str) -> dict[str, Any]:
    """Dates always move on and texts are always new, so only their gaps are counted."""
    if kind == "number":
        values = np.asarray(column)[:: len(column) // _MAX_QUANTILE_ROWS + 1]
        values = values[~np.isnan(values)]
        if len(values):
            edges = np.unique(np.quantile(values, np.linspace(0, 1, _BINS + 1)[:-1], method="lower"))
            # A last edge at the top, so that larger values than any in training have a bin of their own.
            return {"edges": np.union1d(edges, values.max()).tolist()}
    if isinstance(column, Keys) and kind == "category":
        counts = column.counts()
        if np.count_nonzero(counts) <= _MAX_LEVELS:
            commonest = sorted(zip((-counts).tolist(), column.levels.tolist(), strict=True))
            return {"levels": [level for count, level in commonest if count]}
    return {}


def _counts(column: Column, cuts: dict[str, Any]) -> np.ndarray:
    """Rows in each bin. The first bin is for gaps."""
    gaps = np.count_nonzero(is_missing(column))
    if "edges" in cuts:
        # A pass for each edge is faster than a search for each row.
        values = np.ascontiguousarray(column)
        sizes = np.diff([0, *(np.count_nonzero(values <= edge) for edge in cuts["edges"])])
    elif "levels" in cuts:
        keys = as_keys(column)
        counts = pd.Series(keys.counts(), keys.levels)
        sizes = counts.reindex(cuts["levels"][:_BINS], fill_value=0).to_numpy()
        sizes = np.pad(sizes, (0, _BINS - len(sizes)))
    else:
        sizes = np.zeros(0, dtype=int)
    return np.pad([gaps, *sizes, len(column) - gaps - sizes.sum()], (0, _BINS + 1 - len(sizes)))


def _shift(before: np.ndarray, after: np.ndarray) -> float:
    used = (before + after) > 0
    # Half a row for the smaller side, and the same share for the other, stands in for an empty bin.
    floor = 0.5 / min(before.sum(), after.sum())
    old, new = (counts[used] / counts.sum() + floor for counts in (before, after))
    index = float((new - old) @ np.log(new / old))
    chance = chdtri(max(1, used.sum() - 1), _BY_CHANCE) * (1 / before.sum() + 1 / after.sum())
    return index if index >= max(DRIFTED, chance) else 0.0


def _unseen(known: Profile, frame: Frame) -> Iterable[Finding]:
    for name, column in frame.columns.items():
        if "levels" in known[name] and isinstance(column, Keys):
            new = column[Levels(known[name]["levels"]).locate(column) == UNSEEN]
            if len(new):
                levels = listed(Levels.seen_in(new).values, 3)
                share = f"{len(new):,} of {len(column):,} rows"
                yield Finding(
                    "unseen", f'"{name}" has levels not seen in training, in {share}: {levels}.', [name]
                )
