"""Tables of Arrow, Polars and the like, in pandas."""

from __future__ import annotations

from typing import Any

import pandas as pd
import polars as pl
import pyarrow as pa


def in_pandas(data: Any) -> Any:
    """Anything that has no such form stays as it is."""
    if isinstance(data, pl.DataFrame):
        data = data.to_arrow()
    if not isinstance(data, pa.Table):
        return data.to_pandas() if hasattr(data, "to_pandas") else data
    # With a gap, long ids would be rounded to floats.
    has_gaps = any(column.type == pa.int64() and column.null_count for column in data.columns)
    return data.to_pandas(
        date_as_object=False, types_mapper={pa.int64(): pd.Int64Dtype()}.get if has_gaps else None
    )
