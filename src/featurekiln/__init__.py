"""Finds, checks and replays features for tabular data."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# Both libraries read these when they load, which is always after this line.
os.environ.setdefault("KEDRO_DISABLE_TELEMETRY", "1")
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")

if TYPE_CHECKING:
    from featurekiln.engineer.estimator import FeatureEngineer
    from featurekiln.engineer.model import load
    from featurekiln.errors import KilnError
    from featurekiln.tables.read import read_table

__version__ = "0.1.0"
__all__ = ["FeatureEngineer", "KilnError", "load", "read_table"]

_HOMES = {
    "FeatureEngineer": "engineer.estimator",
    "KilnError": "errors",
    "load": "engineer.model",
    "read_table": "tables.read",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `kedro --help` does not wait for scikit-learn.
    if name not in _HOMES:
        raise AttributeError(f"module 'featurekiln' has no attribute {name!r}")
    return getattr(import_module(f"featurekiln.{_HOMES[name]}"), name)
