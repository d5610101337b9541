"""CSV requests to a served model. MLflow takes the levels `NA` and `None` for gaps, with no option not to."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.pyfunc import scoring_server
from mlflow.types.schema import DataType, Schema

from featurekiln.errors import KilnError
from featurekiln.tables.delimited import read_delimited
from featurekiln.tables.read import typed_table
from featurekiln.tables.schema import as_table
from featurekiln.tables.text_files import read_utf8

_as_mlflow_reads: Any = scoring_server.parse_csv_input
_our_schemas: set[str] = set()


def read_as_files(schema: Schema) -> None:
    """From now on, requests with this schema are read as files are. Other models are not touched."""
    _our_schemas.add(schema.to_json())
    scoring_server.parse_csv_input = _read


def _read(csv_input: Any, schema: Schema | None = None) -> pd.DataFrame:
    if schema is None or schema.to_json() not in _our_schemas:
        return _as_mlflow_reads(csv_input, schema)
    try:
        # `mlflow models predict` passes a path, and the server a stream of text.
        if isinstance(csv_input, str):
            data = read_utf8(Path(csv_input))
        else:
            data = csv_input.read().removeprefix("\ufeff").encode()
        cells = as_table(read_delimited(data))
        codes = [spec.name for spec in schema.inputs if spec.type == DataType.string and spec.name in cells]
        return typed_table(cells).assign(**cells[codes])
    except KilnError as error:
        raise MlflowException.invalid_parameter_value(f"The CSV body: {error}") from None
