"""Read, type and split the table, and look for reasons to doubt a score on it."""

import logging

from kedro.pipeline import Node, Pipeline

from featurekiln.engineer.dataset import Dataset
from featurekiln.engineer.settings import Settings
from featurekiln.engineer.stages import start
from featurekiln.evaluation.audit import audit
from featurekiln.running.ingestion import read_dataset
from featurekiln.running.parameters import Source
from featurekiln.tables.inferred_card import inferred_card

log = logging.getLogger(__name__)

MAX_NAMES_SHOWN = 8


def read_data(source: Source, settings: Settings) -> Dataset:
    dataset = read_dataset(source, settings)
    log.info("\n".join([*_described(dataset), *dataset.notes]))
    return dataset


def write_card(dataset: Dataset) -> str:
    return inferred_card(dataset.card, dataset.schema)


def _described(dataset: Dataset) -> list[str]:
    by_type: dict[str, list[str]] = {}
    for name, column in sorted(dataset.schema.items(), key=lambda item: bool(item[1].unused)):
        kind: str = "not used" if column.unused else column.kind
        by_type.setdefault(kind, []).append(f"{name} ({column.unused})" if column.unused else name)
    lines = [
        f"Predicting {dataset.card.target} from {len(dataset.training):,} training rows, "
        f"with {len(dataset.test):,} set aside for the test."
    ]
    for kind, names in by_type.items():
        rest = f" and {len(names) - MAX_NAMES_SHOWN:,} more" if len(names) > MAX_NAMES_SHOWN else ""
        lines.append(f"  {kind + ':':<12}{', '.join(names[:MAX_NAMES_SHOWN])}{rest}")
    return lines


def create_pipeline() -> Pipeline:
    nodes = [
        Node(read_data, ["params:source", "params:settings"], "dataset", name="read_data"),
        Node(write_card, "dataset", "data_card", name="write_card"),
        Node(audit, ["dataset", "params:settings", "params:rerun"], "findings", name="audit"),
        Node(start, ["dataset", "params:settings"], "raw_columns", name="take_choosing_rows"),
    ]
    return Pipeline(nodes, namespace="ingest", prefix_datasets_with_namespace=False)
