"""Percent and currency signs are gone once cells are numbers, so a typed table notes them in its `attrs`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from featurekiln.tables.names import folded

UNITS = "featurekiln_units"


def largest(numbers: np.ndarray) -> float:
    return float(np.fmax.reduce(np.abs(numbers), initial=0))


def note_units(table: pd.DataFrame, facts: Mapping[str, Mapping[str, Any]]) -> None:
    """`facts` has the fields of the types of columns that now hold numbers."""
    units = {
        folded(name): [known["percent"], known["currency"], largest(table[name].to_numpy(float))]
        for name, known in facts.items()
        if known["percent"] or known["currency"]
    }
    if units:
        table.attrs = table.attrs | {UNITS: units}


def noted_units(cells: pd.Series, numbers: np.ndarray) -> dict[str, Any]:
    """The signs that these numbers were written with, unless they have been scaled up since."""
    noted = cells.attrs.get(UNITS, {}).get(folded(str(cells.name)))
    if noted is None or largest(numbers) > noted[2]:
        return {}
    return {"percent": noted[0], "currency": noted[1]}
