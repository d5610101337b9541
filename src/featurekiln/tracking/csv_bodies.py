"""CSV requests to a served model. MLflow takes the levels `NA` and `None` for gaps, with no option not to."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.pyfunc import scoring_server
from mlflow.types.schema import DataType
from mlflow.types.schema import Schema as Signature

from featurekiln.errors import KilnError
from featurekiln.tables.delimited import read_delimited
from featurekiln.tables.names import match_names
from featurekiln.tables.read import typed_table
from featurekiln.tables.schema import Schema, as_table, to_frame
from featurekiln.tables.text_files import read_utf8

_as_mlflow_reads: Any = scoring_server.parse_csv_input
_schemas: dict[str, Schema] = {}  # by signature; a server has one model


def read_as_files(signature: Signature, schema: Schema) -> None:
    """From now on, requests with this signature are read as files are. Other models are not touched."""
    _schemas[signature.to_json()] = schema
    scoring_server.parse_csv_input = _read


def _read(csv_input: Any, schema: Signature | None = None) -> pd.DataFrame:
    if schema is None or (trained := _schemas.get(schema.to_json())) is None:
        return _as_mlflow_reads(csv_input, schema)
    try:
        # `mlflow models predict` passes a path, and the server a stream of text.
        if isinstance(csv_input, str):
            data = read_utf8(Path(csv_input))
        else:
            data = csv_input.read().removeprefix("\ufeff").encode()
        cells = match_names(as_table(read_delimited(data)), map(str, schema.input_names()))
        codes = [spec.name for spec in schema.inputs if spec.type == DataType.string and spec.name in cells]
        return typed_table(cells).assign(**cells[codes]).assign(**_as_trained(cells, trained))
    except KilnError as error:
        raise MlflowException.invalid_parameter_value(f"The CSV body: {error}") from None


def _as_trained(cells: pd.DataFrame, schema: Schema) -> dict[str, Any]:
    """MLflow drops the separator, which helps to read 1.234. The model reads dates and percentages itself."""
    frame = to_frame(cells, schema)
    return {
        name: frame.array(name) if known.kind == "number" and not known.percent else cells[name]
        for name, known in schema.items()
        if known.kind in ("number", "date")
    }
