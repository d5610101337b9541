"""A folder of Parquet files, read in pieces of bounded size."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from featurekiln.errors import KilnError, listed, suggestion
from featurekiln.tables.frame import MISSING
from featurekiln.tables.keys import keys_from
from featurekiln.tables.names import match_names

MAX_PARTITION_ROWS = 200_000
MAX_PARTITION_CELLS = 10_000_000
_LOTS = 2**16
_LEAST_GROUPS = 50


@dataclass(frozen=True)
class Partition:
    """`n_rows` rows of these row groups, after the first `skip`. It is small enough to send to a worker."""

    row_groups: ds.ParquetFileFragment
    schema: pa.Schema
    skip: int
    n_rows: int

    def arrow(self, columns: list[str] | None = None) -> pa.Table:
        scanner = self.row_groups.scanner(self.schema, columns=columns, batch_readahead=0, use_threads=False)
        try:
            return scanner.take(np.arange(self.skip, self.skip + self.n_rows))
        except (pa.ArrowException, OSError) as error:
            raise KilnError(f'cannot read "{self.row_groups.path}": {error}. Write it again.') from None

    def read(self, columns: list[str] | None = None) -> pd.DataFrame:
        return self.arrow(columns).to_pandas()


def partitions(folder: Path) -> list[Partition]:
    """In the order of the files' names, in which part-2 comes before part-10."""
    try:
        dataset = ds.dataset(folder, format="parquet", partitioning="hive")
        files = sorted(dataset.get_fragments(), key=lambda file: _natural(file.path))
        schema = _common_schema(dataset.schema, files)
    except pa.ArrowException as error:
        raise KilnError(f'cannot read "{folder}" as Parquet files of one table: {error}') from None
    most = min(MAX_PARTITION_ROWS, MAX_PARTITION_CELLS // max(1, len(schema)))
    found = [partition for file in files for partition in _pieces(file, schema, most)]
    if not found:
        raise KilnError(f'the folder "{folder}" holds no rows in Parquet files. Check the path.')
    return found


def sample(folder: Path, most: int, group: str | None, seed: int) -> tuple[pd.DataFrame, str | None]:
    """At most `most` rows in their order, from all times alike, and a sentence if that is not all of them."""
    parts = partitions(folder)
    total = sum(part.n_rows for part in parts)
    if total <= most:
        return pa.concat_tables(part.arrow() for part in parts).to_pandas(), None
    group = group and _as_in_files(group, parts[0].schema.names)
    sizes = _lot_sizes(parts, group, seed)
    if group and sizes.max() * _LEAST_GROUPS > most:
        # Too few whole groups would fit. Each is thinned, and still stays on one side of every split.
        group, sizes = None, _lot_sizes(parts, None, seed)
    taken = np.cumsum(sizes) <= most
    kept = [part.arrow().filter(taken[lots]) for part, lots in _in_lots(parts, group, seed)]
    how = f', in whole groups of "{group}"' if group else ""
    note = (
        f'Of the {total:,} rows in "{folder.name}", a sample of {sizes[taken].sum():,} is used. '
        f"It is drawn at random from all files and times{how}. Set max_rows for more."
    )
    return pa.concat_tables(kept).to_pandas(), note


def _as_in_files(name: str, names: list[str]) -> str:
    matched = list(match_names(pd.DataFrame(columns=names), [name]))
    if name not in matched:
        raise KilnError(f'the table has no column "{name}". {suggestion(name, names)}')
    return names[matched.index(name)]


def _in_lots(parts: list[Partition], group: str | None, seed: int) -> Iterator[tuple[Partition, np.ndarray]]:
    """A random lot for each row, which is the same for a group's rows in whichever file they are."""
    rng = np.random.default_rng(seed)
    for part in parts:
        lots = rng.integers(_LOTS, size=part.n_rows)
        if group:
            keys = keys_from(part.read([group])[group])
            hashes = pd.util.hash_array(keys.levels, hash_key=f"{seed:016d}", categorize=False)
            known = keys.codes != MISSING
            lots[known] = (hashes % _LOTS)[keys.codes[known]]
        yield part, lots


def _lot_sizes(parts: list[Partition], group: str | None, seed: int) -> np.ndarray:
    sizes = np.zeros(_LOTS, dtype=np.int64)
    for _, lots in _in_lots(parts, group, seed):
        sizes += np.bincount(lots, minlength=_LOTS)
    return sizes


def _natural(path: str) -> list[int | str]:
    return [int(piece) if place % 2 else piece for place, piece in enumerate(re.split("([0-9]+)", path))]


def _common_schema(first: pa.Schema, files: list[ds.ParquetFileFragment]) -> pa.Schema:
    """Whole numbers in one file and fractions in another are fractions. No file may lack a column."""
    schemas = [_plain(file.physical_schema) for file in files]
    for file, schema in zip(files, schemas, strict=True):
        if odd := sorted(set(schema.names) ^ set(schemas[0].names)):
            raise KilnError(
                f'only one of "{files[0].path}" and "{file.path}" has {listed(odd)}. '
                "Give every file the same columns."
            )
    return pa.unify_schemas([_plain(first), *schemas], promote_options="permissive")


def _plain(schema: pa.Schema) -> pa.Schema:
    """Without what pandas adds: an unnamed index, and categories that differ from file to file."""
    return pa.schema(
        (field.name, field.type.value_type if pa.types.is_dictionary(field.type) else field.type)
        for field in schema
        if not field.name.startswith("__index_level_")
    )


def _pieces(file: ds.ParquetFileFragment, schema: pa.Schema, most: int) -> Iterator[Partition]:
    starts = np.cumsum([0, *(row_group.num_rows for row_group in file.row_groups)])
    for start in range(0, starts[-1], most):
        stop = min(start + most, starts[-1])
        first, last = np.searchsorted(starts, [start, stop - 1], side="right") - 1
        row_groups = file.subset(row_group_ids=list(range(first, last + 1)))
        yield Partition(row_groups, schema, int(start - starts[first]), int(stop - start))
