"""Reading a table from a file."""

from pathlib import Path

import pandas as pd

from featurekiln.errors import KilnError
from featurekiln.tables.card import TableFacts
from featurekiln.tables.schema import infer_schema


def read_cells(source: str | Path | pd.DataFrame) -> pd.DataFrame:
    """The cells as the file has them: text stays text until the column types say otherwise."""
    if isinstance(source, pd.DataFrame):
        return source
    path = Path(source)
    if not path.exists():
        raise KilnError(f'there is no file "{path}". Check the path.')
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    return pd.read_csv(path, dtype="str", keep_default_na=False, sep=None, engine="python")


def read_table(path: str | Path) -> pd.DataFrame:
    """Read a file into typed columns."""
    return infer_schema(read_cells(path), TableFacts())[1].to_pandas()
