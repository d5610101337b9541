"""The Featuretools side of windows.py. Prints rows per CPU second, on a sample of the rows."""

import json
import sys
import time
from pathlib import Path

import featuretools as ft
import pandas as pd

case = json.loads(sys.argv[1])
folder, key = Path(case["folder"]), case["key"]
events = pd.read_parquet(folder / "flights.parquet", columns=[key, "arrived_utc", "arr_delay"]).dropna()
events = events.astype({key: object, "arrived_utc": "datetime64[ns]"})
rows = pd.read_parquet(folder / "labels.parquet", columns=[key, "cutoff_time"]).sample(
    case["rows"], random_state=0
)
cutoffs = rows.astype({key: object, "cutoff_time": "datetime64[ns]"}).rename(columns={"cutoff_time": "time"})

tables = ft.EntitySet("flights")
tables.add_dataframe(events, "arrivals", index="number", make_index=True, time_index="arrived_utc")
tables.normalize_dataframe("arrivals", "keys", key, make_time_index=False)
features = ft.dfs(
    entityset=tables,
    target_dataframe_name="keys",
    agg_primitives=case["stats"],
    trans_primitives=[],
    max_depth=1,
    features_only=True,
)
assert len(features) == len(case["stats"]), features

start = time.process_time()
for window in case["windows"]:
    ft.calculate_feature_matrix(
        features, tables, cutoff_time=cutoffs, training_window=window, include_cutoff_time=False
    )
print(len(cutoffs) / (time.process_time() - start))
