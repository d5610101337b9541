import json
import socket
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from pandas.testing import assert_frame_equal

from featurekiln import KilnError
from featurekiln.home import EXAMPLE
from featurekiln.running import partitions
from tests.project.running import (
    FEATURES,
    PREDICTIONS,
    QUICK,
    ROOT,
    coded_shop,
    in_new_process,
    only,
    refused,
    run,
)

BOTH = only("predict,transform")


def write_folder(table, folder="parts", count=12, **options):
    Path(folder).mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(table)), count)):
        table.iloc[rows].to_parquet(f"{folder}/part-{number}.parquet", **options)
    return Path(folder)


def scores():
    return [pd.read_parquet(path) for path in (PREDICTIONS, PREDICTIONS.with_name("features.parquet"))]


def test_two_workers_give_what_one_process_gives_with_related_tables(with_history):
    rows = pd.read_csv(EXAMPLE / "upcoming.csv", parse_dates=["cutoff_time"])
    rows.to_parquet("all.parquet")
    run("data=all.parquet", BOTH)
    expected = scores()
    write_folder(rows)
    rows.assign(cutoff_time=rows["cutoff_time"] + pd.Timedelta(days=90)).to_parquet("late.parquet")

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        params = f"data=parts,scheduler={cluster.scheduler_address}"
        assert "12 partitions with 2 Dask workers" in run(params, BOTH)
        Path("late.parquet").rename("parts/part-99.parquet")
        assert "part-99.parquet: the history" in refused(params, only("predict"))
    for got, wanted in zip(scores(), expected, strict=True):
        assert_frame_equal(got, wanted)


def test_a_local_cluster_is_started_unasked_and_writes_csv(trained):
    rows = coded_shop(60, seed=2)
    rows.to_parquet("all.parquet")
    run("data=all.parquet,format=csv", only("predict"))
    expected = PREDICTIONS.with_suffix(".csv").read_bytes()
    params = f"data={write_folder(rows, count=3).resolve()},output={Path.cwd()}/data,format=csv,n_jobs=1"
    # Each worker imports the script that started it, and with that the project's logging.
    kedro = Path(sys.executable).with_name("kedro")
    done = in_new_process(kedro, "run", only("predict"), "--params", params, cwd=ROOT)
    assert done.returncode == 0 and "1 Dask workers" in done.stderr
    assert "Start worker" not in done.stderr
    assert PREDICTIONS.with_suffix(".csv").read_bytes() == expected


def test_a_scheduler_that_is_down_gives_one_message(trained, monkeypatch):
    monkeypatch.setattr("featurekiln.running.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and never listening
        params = f"data={write_folder(coded_shop(24))},scheduler=tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert "cannot start or reach Dask" in refused(params, only("predict"))


@pytest.mark.parametrize("row_group_size", [7, 1000])
def test_partitions_are_bounded_and_hold_every_row_in_order(monkeypatch, row_group_size):
    monkeypatch.setattr(partitions, "MAX_PARTITION_ROWS", 30)
    table = pd.DataFrame({"a": np.arange(1000), "b": pd.Categorical(np.arange(1000).astype(str))})
    folder = write_folder(table, row_group_size=row_group_size)
    table[:0].to_parquet(folder / "empty.parquet")
    pd.DataFrame({"b": ["last"], "a": [0.5]}).to_parquet(folder / "z.parquet")
    parts = [part.read() for part in partitions.partitions(folder)]
    assert max(map(len, parts)) == 30
    assert pd.concat(parts)["a"].tolist() == [*range(1000), 0.5]


def test_files_that_do_not_make_one_table_are_named():
    folder = write_folder(pd.DataFrame({"a": range(24), "b": 1}))
    pd.DataFrame({"a": [1]}).to_parquet(folder / "short.parquet")
    with pytest.raises(KilnError, match='short.parquet" has "b"'):
        partitions.partitions(folder)
    (folder / "short.parquet").write_text("not Parquet")
    with pytest.raises(KilnError, match="short.parquet"):
        partitions.partitions(folder)
    Path("none").mkdir()
    with pytest.raises(KilnError, match="holds no rows"):
        partitions.partitions(Path("none"))


@pytest.mark.parametrize(("n_groups", "whole"), [(2000, True), (4, False)])
def test_a_sample_is_bounded_spans_all_times_and_takes_whole_groups_where_they_fit(n_groups, whole):
    table = pd.DataFrame({"time": np.arange(12_000), "who": np.arange(12_000) % n_groups})
    sample, note = partitions.sample(write_folder(table), 1500, "who", seed=0)
    assert 1400 < len(sample) <= 1500 and f"a sample of {len(sample):,}" in note
    assert sample["time"].is_monotonic_increasing and np.histogram(sample["time"], 4)[0].min() > 300
    assert (sample["who"].value_counts() == 12_000 // n_groups).all() == whole
    assert sample.equals(partitions.sample(Path("parts"), 1500, "who", seed=0)[0])


def test_training_on_a_folder_says_that_it_samples():
    table = coded_shop(3000)
    said = run(f"data={write_folder(table)},target=y,id=order,time=ordered,max_rows=1000,{QUICK}")
    assert 'Of the 3,000 rows in "parts", a sample of' in said
    split = pd.read_parquet(FEATURES)[["order", "split"]].merge(table).groupby("split")["ordered"]
    assert 950 < split.size().sum() <= 1000 and split.max()["train"] < split.min()["test"]


def test_a_sampled_table_is_its_own_history_in_full():
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(3000), "D")
    table = pd.DataFrame({"day": days, "row": np.arange(3000), "shop": "a", "y": np.arange(3000) % 7})
    card = {"table": "parts", "target": "y", "id": "row", "time": "day", "horizon": "1d"}
    window = {"step": "window", "stats": ["count"], "windows": ["10d"]}
    Path("card.yml").write_text(json.dumps(card | {"related": {"past": {"by": ["shop"]}}}))
    Path("steps.yml").write_text(json.dumps({"aggregation": {"steps": [window]}}))
    write_folder(table)
    run(f"data=card.yml,settings=steps.yml,max_rows=1000,{QUICK}")
    features = pd.read_parquet(FEATURES).query("row > 10")
    assert len(features) < 1000 and features.filter(regex="^past_count").squeeze().eq(10).all()
