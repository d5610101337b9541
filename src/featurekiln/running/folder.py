"""The output folder, which one run at a time changes, completely or not at all."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from featurekiln.errors import KilnError
from featurekiln.recipe.storage import ARRAYS, drop_older_arrays


class OutputFolder:
    """Files are written under `.pending`. Renaming that to `.ready` is the moment at which a run counts.

    A run that is killed before it leaves no trace, and one killed after it is completed by the next.
    """

    def __init__(self, root: Path) -> None:
        self.root, self.pending, self.ready = root, root / ".pending", root / ".ready"
        self.lock = FileLock(root / ".lock", blocking=False)

    def __enter__(self) -> Self:
        self.root.mkdir(parents=True, exist_ok=True)
        try:
            self.lock.acquire()
        except Timeout:
            raise KilnError(
                f'another run is writing to "{self.root}". Wait, or choose another folder with output=.'
            ) from None
        try:
            self._move_in()
            shutil.rmtree(self.pending, ignore_errors=True)
            self.pending.mkdir()
        except BaseException:
            self.lock.release()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        shutil.rmtree(self.pending, ignore_errors=True)
        self.lock.release()

    def aside(self, path: Path) -> Path:
        """Where to write what is to become this path. An empty file there removes it."""
        place = self.pending / path.relative_to(self.root)
        place.parent.mkdir(parents=True, exist_ok=True)
        return place

    def commit(self) -> list[Path]:
        """Put everything in place, and say which files those are."""
        for path in _files(self.pending):
            with path.open("ab") as stream:
                os.fsync(stream.fileno())
        self.pending.rename(self.ready)
        return self._move_in()

    def _move_in(self) -> list[Path]:
        moved = []
        # Arrays go first and keep their own names, so that a model can be loaded at every moment.
        for path in sorted(_files(self.ready), key=lambda path: path.suffix != ARRAYS):
            place = self.root / path.relative_to(self.ready)
            if path.stat().st_size == 0:
                place.unlink(missing_ok=True)
                continue
            place.parent.mkdir(parents=True, exist_ok=True)
            moved.append(path.replace(place))
        for folder in self.ready.glob("**/"):
            for manifest in (self.root / folder.relative_to(self.ready)).glob("*.json"):
                drop_older_arrays(manifest)
        shutil.rmtree(self.ready, ignore_errors=True)
        return moved


def _files(folder: Path) -> list[Path]:
    return sorted(filter(Path.is_file, folder.rglob("*")))
