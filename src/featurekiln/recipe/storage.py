"""The stored form of anything learned: JSON, and an npz file of plain arrays. Nothing in it is code."""

from __future__ import annotations

import hashlib
import json
import os
import uuid
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from featurekiln.errors import KilnError
from featurekiln.tables.frame import Keys
from featurekiln.tables.keys import Levels

FORMAT_VERSION = 1
ARRAYS = ".npz"


class DamagedError(KilnError):
    """A stored file that is not as it was written."""


def save_tree(tree: Any, manifest: Path) -> None:
    """The arrays get a new name and the manifest is swapped last, so a kill leaves the old pair whole."""
    arrays: dict[str, Any] = {}
    content = _encoded(tree, arrays)
    manifest.parent.mkdir(parents=True, exist_ok=True)
    array_file = manifest.with_name(f"{manifest.stem}-{uuid.uuid4().hex[:12]}{ARRAYS}")
    pending = manifest.with_suffix(".pending")
    header = {"format_version": FORMAT_VERSION, "arrays": array_file.name, "sha256": _digest(content)}
    try:
        with array_file.open("wb") as stream:
            np.savez(stream, allow_pickle=False, **arrays)
            stream.flush()
            os.fsync(stream.fileno())
        with pending.open("w", encoding="utf-8") as text:
            text.write(json.dumps({**header, "content": content}))
            text.flush()
            os.fsync(text.fileno())
    except BaseException:
        array_file.unlink(missing_ok=True)
        pending.unlink(missing_ok=True)
        raise
    pending.replace(manifest)
    drop_older_arrays(manifest)


def drop_older_arrays(manifest: Path) -> None:
    """Those beside this manifest that it no longer names."""
    for path in manifest.parent.glob(f"{manifest.stem}-{'[0-9a-f]' * 12}{ARRAYS}"):
        if path.name.encode() not in manifest.read_bytes():
            path.unlink()


def load_tree(manifest: Path) -> Any:
    try:
        stored = json.loads(manifest.read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise KilnError(
                f'"{manifest}" was written by a newer featurekiln (format {stored["format_version"]}; '
                f"this one reads up to {FORMAT_VERSION}). Upgrade featurekiln."
            )
        if _digest(stored["content"]) != stored["sha256"]:
            raise ValueError("its checksum does not match")
        with manifest.with_name(Path(stored["arrays"]).name).open("rb") as stream:
            return _decoded(stored["content"], np.load(stream, allow_pickle=False))
    except KilnError:
        raise
    except (
        OSError,
        ValueError,
        KeyError,
        TypeError,
        EOFError,
        NotImplementedError,
        zipfile.BadZipFile,
    ) as error:
        raise DamagedError(
            f'"{manifest}" is damaged ({error}). Restore its folder from a copy, or run again.'
        ) from None


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _encoded(value: Any, arrays: dict[str, Any]) -> Any:
    """Every JSON object is tagged, so that no key of a user's can be mistaken for a tag."""
    if isinstance(value, np.ndarray):
        name = f"a{len(arrays)}"
        arrays[name] = value
        return {"array": name}
    if isinstance(value, Levels):
        return {"levels": value.values}
    if isinstance(value, Keys):
        return {"keys": [_encoded(value.codes, arrays), value.levels.tolist(), value.kind]}
    if isinstance(value, Mapping):
        assert all(isinstance(key, str) for key in value), "JSON would turn these keys into text"
        return {"map": {key: _encoded(part, arrays) for key, part in value.items()}}
    if isinstance(value, list | tuple):
        return [_encoded(part, arrays) for part in value]
    return value.item() if isinstance(value, np.generic) else value


def _decoded(value: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    match value:
        case {"array": name}:
            return arrays[name]
        case {"levels": values}:
            return Levels(values)
        case {"keys": [codes, levels, kind]}:
            return Keys(_decoded(codes, arrays), np.array(levels, dtype=object), kind)
        case {"map": parts}:
            return {key: _decoded(part, arrays) for key, part in parts.items()}
        case list():
            return [_decoded(part, arrays) for part in value]
    return value
