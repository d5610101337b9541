"""Which data and settings a run works on, and so which stored results it may build on."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from featurekiln.engineer.dataset import Dataset
from featurekiln.engineer.model import MANIFEST
from featurekiln.engineer.settings import STAGES, Settings
from featurekiln.errors import KilnError
from featurekiln.recipe.storage import DamagedError, load_tree
from featurekiln.running.ingestion import read_dataset, training_card
from featurekiln.running.parameters import Source, merged
from featurekiln.tables.card import Card, TableFacts
from featurekiln.tables.read import file_and_part
from featurekiln.tracking.names import flat

ORDER = ("ingest", *STAGES, "modeling")
# The first stage that reads each setting. The others are read from creation on, or by their own stage.
_FIRST_READ = {"test_size": "ingest", "random_state": "ingest", "effort": "ingest", "threshold": "modeling"}
INGESTED = Path("03_primary", "dataset.json")


@dataclass(frozen=True)
class Job:
    given: Source
    settings: Settings
    output: Path
    ingests: bool

    @classmethod
    def of(cls, parameters: Mapping[str, Any], ingests: bool) -> Job:
        return cls(parameters["source"], parameters["settings"], parameters["output"], ingests)

    @cached_property
    def source(self) -> Source:
        """Later stages that are given no data go on with the last run's."""
        if self.ingests or self.given.data:
            return self.given
        last = Source(**read_left(self.output / INGESTED, "ingest")["content"]["source"])
        return self.given.model_copy(
            update={"data": last.data, "facts": merged(last.facts, self.given.facts)}
        )

    @cached_property
    def card(self) -> Card:
        return training_card(self.source)

    @cached_property
    def dataset(self) -> Dataset:
        """Read again from the user's files, so that no run has to write a copy of them."""
        return read_dataset(self.source, self.settings)

    @cached_property
    def fingerprint(self) -> str:
        """Of the bytes of every table that the card names."""
        digest = hashlib.sha256()
        for path in _files(self.card):
            with path.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
        return digest.hexdigest()[:16]

    def stamp(self, stage: str) -> dict[str, Any]:
        """All that this stage's results depend on."""
        so_far = ORDER[: ORDER.index(stage) + 1]
        settings = {
            key: value
            for key, value in self.settings.model_dump(exclude={"n_jobs"}).items()
            if _FIRST_READ.get(key, key if key in STAGES else STAGES[0]) in so_far
        }
        facts = flat(self.card.model_dump()) | {
            "fingerprint": self.fingerprint,
            "max_rows": self.given.max_rows,
        }
        return json.loads(json.dumps(facts | flat(settings), default=str))

    def check(self, stage: str, stamp: Mapping[str, Any]) -> None:
        """Refuse what a stage left behind under other data or settings."""
        now = self.stamp(stage)
        for key in {**now, **stamp}:
            if now.get(key) == stamp.get(key):
                continue
            change = f"{key} was {_shown(stamp.get(key))}, and is now {_shown(now.get(key))}"
            raise KilnError(
                f'what {stage} left in "{self.output}" is from a run on other data or settings: '
                f"{'the data has changed since' if key == 'fingerprint' else change}. "
                "Repeat that run's --params and --env, or leave out --pipelines to run every stage."
            )

    def refuse_replacing(self, model: Path) -> None:
        if not (model / MANIFEST).is_file():
            return
        try:
            about = load_tree(model / MANIFEST)["about"]
        except DamagedError:
            return
        if about["target"] != self.card.target and not about.get("example"):
            raise KilnError(
                f'"{self.output}" holds a model for "{about["target"]}", which one for "{self.card.target}" '
                f"would replace. Choose another folder, as in output={self.output.name}/{self.card.target}, "
                f'or delete "{model}".'
            )


def read_left(path: Path, stage: str) -> dict[str, Any]:
    if not path.is_file():
        raise KilnError(
            f'{stage} has left nothing in "{path.parents[1]}" to go on from. '
            "Check output=, or leave out --pipelines to run every stage."
        )
    return load_tree(path)


def _files(facts: TableFacts) -> Iterator[Path]:
    for path in (facts.table, getattr(facts, "test", None)):
        if isinstance(path, Path):
            path = file_and_part(path)[0]
            # A file that is not there gets its message from the reader.
            yield from filter(Path.is_file, sorted(path.rglob("*")) if path.is_dir() else [path])
    for part in facts.related.values():
        yield from _files(part)


def _shown(value: Any) -> str:
    text = "not set" if value in (None, []) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 120 else f"{text[:117]}..."
