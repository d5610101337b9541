"""New rows through the stored model, from one file or from a folder of Parquet files."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from featurekiln.engineer.model import Model
from featurekiln.errors import KilnError, suggestion
from featurekiln.evaluation.drift import compare
from featurekiln.evaluation.labelled_features import as_given
from featurekiln.home import EXAMPLE
from featurekiln.running.cluster import on_cluster
from featurekiln.running.parameters import Scoring, Source
from featurekiln.running.partitions import partitions
from featurekiln.running.progress import shown
from featurekiln.tables.card import Card
from featurekiln.tables.keys import keys_from
from featurekiln.tables.names import free_name, match_names
from featurekiln.tables.read import read_cells

log = logging.getLogger(__name__)

MAX_DRIFT_ROWS = 200_000


@dataclass(frozen=True)
class Scorer:
    """All that a worker needs. The model holds the related tables, as they were read for this run."""

    model: Model
    ids: list[str]
    as_of: str | None

    def predictions(self, table: pd.DataFrame) -> pd.DataFrame:
        carried = list(dict.fromkeys([*self.ids, *self.model.carried]))
        return replace(self.model, carried=carried).predict(table, as_of=self.as_of)

    def features(self, table: pd.DataFrame) -> pd.DataFrame:
        table, features = match_names(table, self.ids), self.model.transform(table, as_of=self.as_of)
        for place, name in enumerate(name for name in self.ids if name in table):
            features.insert(place, free_name(name, features), table[name])
        return features


def scored(
    work: Callable[[Scorer, pd.DataFrame], pd.DataFrame], model: Model, source: Source, scoring: Scoring
) -> Iterator[pd.DataFrame]:
    card = _card(source, model)
    assert isinstance(card.table, Path)
    folder = partitions(card.table) if card.table.is_dir() else []
    model = _ready(model, card, n_jobs=1 if folder else scoring.n_jobs)
    scorer = Scorer(model, card.id or model.about.get("id", []), scoring.as_of)
    table = folder[0].read() if folder else _with_whole_ids(read_cells(card.table), scorer.ids)
    for name in card.id:
        # Training's own ids are optional, so that its card or env serves new rows too.
        if name not in table and name not in model.about.get("id", ()):
            raise KilnError(f'the table has no column "{name}". {suggestion(name, table.columns)}')
    log.info(_described(model, predicts=work is Scorer.predictions))
    _report_drift(model, model.timed(table, scoring.as_of), is_all=len(folder) < 2)
    return on_cluster(work, scorer, folder, scoring) if folder else iter([work(scorer, table)])


def _report_drift(model: Model, table: pd.DataFrame, is_all: bool) -> None:
    if len(table) > MAX_DRIFT_ROWS:
        table, is_all = table.sample(MAX_DRIFT_ROWS, random_state=0), False
    for finding in compare(model, table) if "profile" in model.about else ():
        log.info(f"Check{'' if is_all else ' (on part of the rows)'}: {finding}")


def _card(source: Source, model: Model) -> Card:
    if source.data is None and "table" not in source.facts:
        if not model.about.get("example"):
            raise KilnError("there are no rows to score. Name them, as in --params data=new.csv.")
        source = source.model_copy(update={"data": EXAMPLE / "upcoming.csv"})
    return source.card()


def _ready(model: Model, card: Card, n_jobs: int) -> Model:
    context = replace(model.features.current(card.related), n_jobs=n_jobs)
    return replace(model, features=replace(model.features, context=context))


def _with_whole_ids(table: pd.DataFrame, ids: list[str]) -> pd.DataFrame:
    """A text file's ids come out as they do in training's features.parquet, so that the two join alike."""
    table = match_names(table, ids)
    text = [name for name in ids if name in table and table[name].dtype == "str"]
    return table.assign(**{name: as_given(keys_from(table[name])) for name in text})


def _described(model: Model, predicts: bool) -> str:
    about = model.about
    data = "the flights example" if about.get("example") else shown(Path(about["data"] or "a DataFrame"))
    lines = [f'Using the model for "{about["target"]}", trained on {data} at {about["trained"]}.']
    if predicts and model.target.task == "binary":
        lines.append(f'  It predicts "{model.target.classes[1]}" from a probability of {model.threshold:g}.')
    lines += [f'  The history in "{name}" ends at {end}.' for name, end in model.history_ends().items()]
    return "\n".join(lines)
