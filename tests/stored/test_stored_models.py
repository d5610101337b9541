"""Models that any release has stored still open, and give what they gave then."""

import json
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from featurekiln import load
from featurekiln.recipe.storage import FORMAT_VERSION

FOLDERS = sorted(Path(__file__).parent.glob("format_*/*"))


def texts(column):
    return column.astype(object).fillna("").tolist()


def test_every_format_has_its_models():
    assert {folder.parent.name for folder in FOLDERS} == {f"format_{n + 1}" for n in range(FORMAT_VERSION)}


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_a_stored_model_gives_the_same_features_and_predictions(folder):
    model, rows = load(folder), pd.read_parquet(folder / "rows.parquet")
    results = {"features": model.transform(rows), "predictions": model.predict(rows).filter(regex="^pr")}
    for name, result in results.items():
        expected = json.loads((folder / f"{name}.json").read_bytes())
        assert list(result) == expected["columns"]
        stored = pd.DataFrame(expected["data"], columns=expected["columns"])
        for column in result:
            if result[column].dtype.kind == "f":
                assert_allclose(result[column], stored[column].astype(float), 1e-6, 1e-9, err_msg=column)
            else:
                assert texts(result[column]) == texts(stored[column])
