"""The files that users take away: the model, tables and pictures."""

from __future__ import annotations

import json
from base64 import b64encode
from codecs import BOM_UTF8
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from kedro.io import AbstractDataset
from kedro_datasets._typing import ImagePreview, TablePreview

from featurekiln.engineer.model import Model, load
from featurekiln.reporting.sheets import csv_bytes

PREVIEW_ROWS = 30


class FileDataset(AbstractDataset):
    def __init__(self, filepath: str, metadata: dict[str, Any] | None = None) -> None:
        self.path, self.metadata = Path(filepath), metadata

    def _describe(self) -> dict[str, Any]:
        return {"filepath": self.path}

    def _exists(self) -> bool:
        return self.path.exists()


class ModelDataset(FileDataset):
    def load(self) -> Model:
        return load(self.path)

    def save(self, model: Model) -> None:
        model.save(self.path)

    def preview(self) -> TablePreview:
        recipe = self.load().features.recipe
        return table_preview([{"feature": n, "formula": recipe.entries[n].formula} for n in recipe.output])


class PictureDataset(FileDataset):
    def load(self) -> bytes:
        return self.path.read_bytes()

    def save(self, png: bytes) -> None:
        self.path.write_bytes(png)

    def preview(self) -> ImagePreview:
        return ImagePreview(b64encode(self.load()).decode())


class SheetDataset(FileDataset):
    """A CSV file that is safe to open in a spreadsheet. A table without columns removes the file."""

    def load(self) -> pd.DataFrame:
        return pd.read_csv(self.path)

    def save(self, table: pd.DataFrame) -> None:
        self.path.write_bytes(csv_bytes(table) if len(table.columns) else b"")

    def preview(self) -> TablePreview:
        return table_preview(self.load() if self.exists() else [])


@dataclass(frozen=True)
class Parts:
    """A table that may be larger than memory. There is at least one part."""

    tables: Iterable[pd.DataFrame]
    format: str = "parquet"


class TableDataset(FileDataset):
    """Parquet at `filepath`, or CSV beside it. Writing one removes the other, which would be out of date."""

    def load(self) -> pd.DataFrame:
        return (
            pd.read_parquet(self.path) if self.path.exists() else pd.read_csv(self.path.with_suffix(".csv"))
        )

    def save(self, parts: Parts) -> None:
        for suffix in (".parquet", ".csv"):
            self.path.with_suffix(suffix).write_bytes(b"")
        write = _write_csv if parts.format == "csv" else _write_parquet
        write(parts.tables, self.path.with_suffix(f".{parts.format}"))

    def preview(self) -> TablePreview:
        if self.path.exists():
            return table_preview(ds.dataset(self.path).head(PREVIEW_ROWS).to_pandas())
        text = self.path.with_suffix(".csv")
        return table_preview(pd.read_csv(text, nrows=PREVIEW_ROWS) if text.exists() else [])


def table_preview(rows: Any) -> TablePreview:
    text = (
        pd.DataFrame(rows).head(PREVIEW_ROWS).to_json(orient="split", date_format="iso", double_precision=4)
    )
    return TablePreview(json.loads(text))


def _write_parquet(tables: Iterable[pd.DataFrame], path: Path) -> None:
    parts = (pa.Table.from_pandas(table, preserve_index=False) for table in tables)
    first = next(parts)
    # Trying a dictionary on measured numbers doubles the time that they take to write.
    repeating = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(path, first.schema, use_dictionary=repeating) as writer:
        writer.write_table(first)
        for part in parts:
            writer.write_table(part.cast(first.schema))


def _write_csv(tables: Iterable[pd.DataFrame], path: Path) -> None:
    with path.open("wb") as stream:
        for table in tables:
            text, header = csv_bytes(table), csv_bytes(table[:0]).removeprefix(BOM_UTF8)
            stream.write(text.removeprefix(BOM_UTF8).removeprefix(header) if stream.tell() else text)
