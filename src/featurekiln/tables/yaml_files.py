"""YAML in which names stay names: no, on, 007, 1.10 and 2024-01-31 are all text."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path
from typing import Any

import yaml

from featurekiln.errors import KilnError, listed
from featurekiln.tables.text_files import read_utf8

_NOT_TEXT = {
    "null": r"~|null|",
    "bool": r"true|false|True|False",
    "int": r"0|-?[1-9]\d*",
    "float": r"-?(0|[1-9]\d*)\.(0|\d*[1-9])",
    "merge": "<<",
}


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers = {
        None: [(f"tag:yaml.org,2002:{tag}", re.compile(f"({form})$")) for tag, form in _NOT_TEXT.items()]
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        # Otherwise a second `drop` would silently undo the first.
        counts = Counter(str(key.value) for key, _ in node.value)
        twice = [key for key, count in counts.items() if count > 1]
        if twice:
            raise KilnError(f"it has {listed(twice)} more than once. Merge them.")
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Any:
    text = read_utf8(path).decode().replace("\u00a0", " ")
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        problem = " ".join(str(error).replace('"<unicode string>", ', "").split()).rstrip(" ^")
        raise KilnError(
            f"it is not valid YAML ({problem}). "
            'Write "key: value", indent with spaces, and quote names that hold punctuation.'
        ) from None
