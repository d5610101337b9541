"""Kedro in this process, in an empty folder, with one MLflow store for all tests."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.project.running import QUICK, run, write_shop


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    return f"sqlite:///{tmp_path_factory.mktemp('store') / 'mlflow.db'}"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch, store):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store)


@dataclass(frozen=True)
class Trained:
    folder: Path
    params: str
    said: str


@pytest.fixture(scope="session")
def first_run(tmp_path_factory, store):
    folder = tmp_path_factory.mktemp("trained")
    params = f"data={write_shop(folder / 'shop.csv')},target=y,id=order,{QUICK}"
    return _run_in(folder, params, store)


@pytest.fixture
def trained(first_run):
    """The current folder holds the outputs of a run on the shop."""
    shutil.copytree(first_run.folder / "data", "data")
    shutil.copy(first_run.folder / "shop.csv", "shop.csv")
    return first_run


@pytest.fixture(scope="session")
def example_run(tmp_path_factory, store):
    folder = tmp_path_factory.mktemp("example")
    window = {"step": "window", "table": "arrivals", "by": ["origin", "tailnum"], "windows": ["3h"]}
    (folder / "steps.yml").write_text(json.dumps({"aggregation": {"steps": [window]}}))
    return _run_in(folder, f"settings=steps.yml,{QUICK}", store)


@pytest.fixture
def with_history(example_run):
    """The current folder holds the outputs of a run on the example, with windows over its flights."""
    shutil.copytree(example_run.folder / "data", "data")
    return example_run


def _run_in(folder, params, store):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("MLFLOW_TRACKING_URI", store)
        return Trained(folder, params, run(params))
