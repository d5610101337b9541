"""Column names: matching them as people type them, and making them safe for models and spreadsheets."""

import keyword
import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable

import pandas as pd

MAX_NAME_LENGTH = 120


def safe_name(name: str) -> str:
    """Letters and digits of any script, joined by underscores."""
    if name.isascii() and name.isidentifier():
        return name[:MAX_NAME_LENGTH]
    kept = "".join(char if unicodedata.category(char)[0] in "LNM" else "_" for char in name)
    return re.sub("_+", "_", kept).strip("_")[:MAX_NAME_LENGTH] or "column"


def free_name(name: str, taken: Container[str]) -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name[: MAX_NAME_LENGTH - len(str(number)) - 1]}_{number}"
    return candidate


def safe_names(names: Iterable[str]) -> dict[str, str]:
    """A distinct safe name for each name, whatever their order. Names that are safe already come first."""
    names, used, chosen = list(names), set[str](), {}
    for name in sorted(names, key=lambda name: (safe_name(name) != name, name)):
        chosen[name] = free_name(safe_name(name), used)
        used.add(chosen[name])
    return {name: chosen[name] for name in names}


def quoted(name: str) -> str:
    """The name as a formula spells it."""
    bare = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
    return name if bare else "`" + name.replace("`", "``") + "`"


def folded(name: str) -> str:
    """What is left of a name without letter case, and with spaces and underscores alike."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def match_names(table: pd.DataFrame, wanted: Iterable[str]) -> pd.DataFrame:
    """The table with " Unit Price" renamed to a wanted "unit_price", where no other column could be meant."""
    wanted, present = dict.fromkeys(wanted), table.columns.tolist()
    absent = wanted.keys() - present
    if not absent:
        return table
    spare = defaultdict(list)
    for name in present:
        if name not in wanted:
            spare[folded(name)].append(name)
    renamed = {}
    for name in wanted:
        if name in absent and len(spare[folded(name)]) == 1:
            renamed[spare[folded(name)].pop()] = name
    return table.set_axis([renamed.get(name, name) for name in present], axis=1) if renamed else table
