"""The Featuretools side of earlier_cutoffs.py: default primitives for each row of a Parquet file."""

import sys

import featuretools as ft
import pandas as pd

events_file, rows_file, features_file = sys.argv[1:]
events = pd.read_parquet(events_file).dropna(subset="CustomerID").drop(columns="Description")
codes = ["InvoiceNo", "StockCode", "Country"]
events = events.astype({"CustomerID": int, "InvoiceDate": "datetime64[ns]", **dict.fromkeys(codes, object)})
events["amount"] = events["Quantity"] * events["UnitPrice"]
rows = pd.read_parquet(rows_file).astype({"CustomerID": int, "cutoff_time": "datetime64[ns]"})

tables = ft.EntitySet("retail")
kinds = dict.fromkeys(codes, "Categorical")
tables.add_dataframe(
    events, "purchases", index="number", make_index=True, time_index="InvoiceDate", logical_types=kinds
)
tables.normalize_dataframe("purchases", "customers", "CustomerID", make_time_index=False)
features, _ = ft.dfs(
    entityset=tables,
    target_dataframe_name="customers",
    cutoff_time=rows.rename(columns={"cutoff_time": "time"}),
    cutoff_time_in_index=True,
    include_cutoff_time=False,
)
features = features.astype(dict.fromkeys(features.select_dtypes("category"), str))
features.rename_axis(list(rows)).reset_index().to_parquet(features_file)
