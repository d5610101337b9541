"""CSV requests to a served model. MLflow takes the levels `NA` and `None` for gaps, with no option not to."""

from __future__ import annotations

from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.pyfunc import scoring_server
from mlflow.types.schema import DataType, Schema

_as_mlflow_reads: Any = scoring_server.parse_csv_input
_our_schemas: set[str] = set()


def keep_words(schema: Schema) -> None:
    """From now on, only a blank cell is a gap in requests with this schema. Other models are not touched."""
    _our_schemas.add(schema.to_json())
    scoring_server.parse_csv_input = _read


def _read(csv_input: Any, schema: Schema | None = None) -> pd.DataFrame:
    if schema is None or schema.to_json() not in _our_schemas:
        return _as_mlflow_reads(csv_input, schema)
    codes = {column.name: str for column in schema.inputs if column.type == DataType.string}
    try:
        return pd.read_csv(
            csv_input, dtype=codes, keep_default_na=False, na_values=[""], index_col=False, low_memory=False
        )
    except ValueError as error:
        raise MlflowException.invalid_parameter_value(f"The body is not CSV: {error}") from None
