"""Flat names that MLflow accepts."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from featurekiln.tables.names import free_name

MAX_NAME = 240


def flat(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested mappings as one, with dotted keys."""
    leaves: dict[str, Any] = {}
    for key, value in tree.items():
        leaves |= flat(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return leaves


def named(tree: Mapping[str, Any] | None) -> dict[str, Any]:
    """Flat, and under distinct names: MLflow refuses most signs, and whatever looks like a path."""
    leaves: dict[str, Any] = {}
    for key, value in flat(tree or {}).items():
        leaves[free_name(re.sub(r"[^\w\-. ]|^\.", "_", key)[:MAX_NAME], leaves)] = value
    return leaves
