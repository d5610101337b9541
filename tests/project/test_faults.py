import errno
import json
import os
import shutil
import signal
import socket
from pathlib import Path

import numpy as np
import pytest
from mlflow import MlflowClient

from featurekiln import load
from featurekiln.pipelines import reporting
from featurekiln.running.folder import OutputFolder
from tests.project.running import (
    MODEL,
    QUICK,
    coded_shop,
    contents,
    in_new_process,
    metrics,
    only,
    recorded,
    refused,
    run,
)

OTHER_MODEL = f"data=shop.csv,target=y,model=linear,{QUICK}"

KILLED_WHILE_WRITING_THE_MODEL = """
import os, signal, numpy
from featurekiln.__main__ import main

def savez(stream, real=numpy.savez, **arrays):
    if "model-" in stream.name:
        stream.write(b"half")
        stream.flush()
        os.kill(os.getpid(), signal.SIGKILL)
    real(stream, **arrays)

numpy.savez = savez
main()
"""


def test_a_kill_at_any_write_leaves_a_model_and_all_outputs_of_one_run(trained, monkeypatch):
    """A copy of the folder, taken just before a change to the disk, is what a kill there would leave."""
    old, copies = contents(), []

    def copying(change):
        def changed(*arguments, **options):
            copies.append(shutil.copytree("data", f"killed/{len(copies)}"))
            return change(*arguments, **options)

        return changed

    with monkeypatch.context() as patch:
        for change in ("fsync", "rename", "replace", "unlink"):
            patch.setattr(os, change, copying(getattr(os, change)))
        patch.setattr("featurekiln.running.record.Record.results", lambda *results: None)
        run(OTHER_MODEL)

    new, rows, outcomes = contents(), coded_shop(2), set()
    for copy in copies:
        assert len(load(Path(copy, "06_models/model")).predict(rows)) == 2
        with OutputFolder(Path(copy)):
            left = contents(copy)
        assert left in (old, new)
        outcomes.add(left == new)
    assert outcomes == {False, True}


def test_a_killed_process_changes_nothing_and_the_next_run_records_it(trained):
    before = contents()
    done = in_new_process("-c", KILLED_WHILE_WRITING_THE_MODEL, "run", "--params", OTHER_MODEL)
    assert done.returncode == -signal.SIGKILL, done.stderr
    assert contents() == before
    run(QUICK, only("reporting"))
    assert [record.info.status for record in recorded()] == ["FINISHED", "KILLED"]
    assert not Path("data/.pending").exists()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_changes_nothing_and_ends_as_killed(trained, monkeypatch, stop):
    before = contents()
    monkeypatch.setattr(reporting, "importance_chart", lambda importance: signal.raise_signal(stop))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    try:
        assert run(OTHER_MODEL, status=130).endswith("Stopped.\n")
    finally:
        signal.signal(signal.SIGINT, handler)
    assert contents() == before and recorded()[0].info.status == "KILLED"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("name", ["features.parquet", "metrics.json", "importance.png", "arrays"])
def test_a_full_disk_changes_nothing(trained, monkeypatch, name):
    before, aside = contents(), OutputFolder.aside

    def aside_on_full_disk(folder, path):
        place = aside(folder, path)
        if place.name == name:
            place.symlink_to("/dev/full")
        return place

    def no_room(*arguments, **options):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(OutputFolder, "aside", aside_on_full_disk)
    if name == "arrays":
        monkeypatch.setattr(np, "savez", no_room)
    assert "no room on the disk" in refused(OTHER_MODEL)
    assert contents() == before and not Path("data/.pending").exists()
    assert recorded()[0].info.status == "FAILED"


def test_a_second_run_into_one_folder_is_turned_away(trained):
    with OutputFolder(Path("data").resolve()) as first:
        first.aside(first.root / "note.txt").write_text("from the first run")
        assert "another run is writing" in refused(OTHER_MODEL)
        first.commit()
    assert Path("data/note.txt").read_text() == "from the first run"


@pytest.mark.parametrize(
    "damage", ["cut manifest", "changed number", "cut arrays", "changed byte", "no arrays"]
)
def test_a_damaged_model_is_named(trained, damage):
    manifest, [arrays] = MODEL / "model.json", MODEL.glob("*.npz")
    text, packed = manifest.read_bytes(), arrays.read_bytes()
    {
        "cut manifest": lambda: manifest.write_bytes(text[:200]),
        "changed number": lambda: manifest.write_bytes(
            text.replace(b'"threshold": 0.5', b'"threshold": 0.6')
        ),
        "cut arrays": lambda: arrays.write_bytes(packed[:-100]),
        "changed byte": lambda: arrays.write_bytes(packed.replace(b"leaf_value=", b"leaf_valuf=", 1)),
        "no arrays": arrays.unlink,
    }[damage]()
    assert "is damaged" in refused("data=shop.csv", only("predict"))


def test_a_damaged_model_can_be_trained_again(trained):
    (MODEL / "model.json").write_text("{")
    run(OTHER_MODEL)
    assert load(MODEL).learner.model == "linear" and len(list(MODEL.iterdir())) == 2


def test_a_newer_model_is_neither_read_nor_replaced(trained):
    manifest = MODEL / "model.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    assert "Upgrade featurekiln" in refused("data=shop.csv", only("predict"))
    assert "Upgrade featurekiln" in refused(OTHER_MODEL)


def test_a_tracking_server_that_is_down_costs_no_model(trained, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and never listening
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{closed.getsockname()[1]}")
        said = run(OTHER_MODEL)
    assert said.count("MLflow could not record") == 1 and "refused" in said
    assert load(MODEL).learner.model == metrics()["model"] == "linear"


def test_a_store_that_fails_at_the_end_costs_no_model(trained, monkeypatch):
    def fail(*arguments, **options):
        raise OSError("the store went away")

    monkeypatch.setattr(MlflowClient, "log_model_artifacts", fail)
    assert "the store went away" in run(OTHER_MODEL)
    assert load(MODEL).learner.model == "linear" and recorded()[0].info.status == "FAILED"
