"""What is learned is stored as plain data, whole or not at all."""

import json

import numpy as np
import pytest

from featurekiln.errors import KilnError
from featurekiln.recipe.storage import FORMAT_VERSION, load_tree, save_tree
from featurekiln.tables.keys import Levels, keys_from

TREE = {"weights": np.arange(500.0), "fill": 1.5}


@pytest.fixture
def manifest(tmp_path):
    save_tree(TREE, tmp_path / "model.json")
    return tmp_path / "model.json"


def arrays_of(manifest):
    (path,) = manifest.parent.glob("*.npz")
    return path


def test_every_kind_of_value_comes_back_exactly(manifest):
    plain = {
        "array": "a0",
        "map": {"levels": ["价格", "\ud800"]},
        "numbers": [0.1 + 0.2, 2**70, -np.inf, None],
    }
    arrays = [
        np.array([[np.nan, 1e-310]]),
        np.array(["2024-01-01", "NaT"], "M8[us]"),
        np.zeros((0, 3), np.int16),
    ]
    keys = keys_from(np.array(["b", None, "007"], dtype=object), "text")
    save_tree([plain, arrays, Levels(["z", "a"]), keys, np.float32(0.5)], manifest)
    found = load_tree(manifest)
    assert found[0] == plain
    for stored, given in zip(found[1], arrays, strict=True):
        np.testing.assert_array_equal(stored, given, strict=True)
    assert found[2].values == ["z", "a"]
    assert (found[3].strings().tolist(), found[3].kind) == (["b", None, "007"], "text")
    assert found[4] == 0.5


def test_saving_again_leaves_nothing_of_the_earlier_version(manifest):
    save_tree({"fill": 2}, manifest)
    assert load_tree(manifest) == {"fill": 2}
    assert set(manifest.parent.iterdir()) == {manifest, arrays_of(manifest)}


@pytest.mark.parametrize("code", [np.array([print], dtype=object), print])
def test_code_cannot_be_stored_and_the_failed_save_keeps_the_earlier_version(manifest, code):
    with pytest.raises((ValueError, TypeError)):
        save_tree({"code": code}, manifest)
    assert load_tree(manifest)["weights"].tolist() == TREE["weights"].tolist()
    assert set(manifest.parent.iterdir()) == {manifest, arrays_of(manifest)}


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    "damage",
    [
        lambda manifest: manifest.write_text(manifest.read_text()[:40]),
        lambda manifest: manifest.write_text(manifest.read_text().replace("1.5", "2.5")),
        lambda manifest: arrays_of(manifest).unlink(),
        lambda manifest: arrays_of(manifest).write_bytes(b""),
        lambda manifest: flip_a_byte(arrays_of(manifest)),
        lambda manifest: np.savez(arrays_of(manifest), a0=np.array([None], dtype=object)),
    ],
    ids=["cut short", "edited", "no arrays", "empty arrays", "changed array", "pickled array"],
)
def test_damage_is_reported_and_never_read_as_values(manifest, damage):
    damage(manifest)
    with pytest.raises(KilnError, match="is damaged"):
        load_tree(manifest)


def test_a_newer_format_asks_for_an_upgrade(manifest):
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(KilnError, match="Upgrade featurekiln"):
        load_tree(manifest)
