"""Every step is exported and described, and the reference page is current and true."""

import importlib
import pkgutil
import re

import pytest
import yaml

from docs.make_steps_page import MISSING_AND_UNSEEN, PAGE, page
from featurekiln import steps
from featurekiln.steps import contract
from featurekiln.steps.contract import REGISTRY, make_step
from tests.sample import labels, shop


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", page(), flags=re.DOTALL)


def test_the_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == page(), "Run: python docs/make_steps_page.py"


def test_every_step_in_the_source_is_exported():
    for module in pkgutil.walk_packages(steps.__path__, "featurekiln.steps."):
        importlib.import_module(module.name)
    assert [key for key, cls in REGISTRY.items() if getattr(steps, cls.__name__, None) is not cls] == []


@pytest.mark.parametrize("key", sorted(REGISTRY))
def test_a_step_says_what_it_does_and_how_it_treats_gaps(key):
    first, *_, last = re.split(r"\n\s*\n", REGISTRY[key].__doc__.strip())
    assert not first.startswith(MISSING_AND_UNSEEN)
    assert last.strip().startswith(MISSING_AND_UNSEEN)


def test_the_page_has_valid_settings_for_every_step():
    examples = [example for block in blocks("yaml")[1:] for example in yaml.safe_load(block)]
    assert {make_step(example).key for example in examples} == set(REGISTRY)


@pytest.mark.parametrize("line", yaml.safe_load(blocks("yaml")[1]), ids=lambda line: line["step"])
def test_each_line_in_the_index_of_techniques_runs(line):
    assert not make_step(line).fit_transform(shop(), labels(shop())).equals(shop())


def test_the_python_examples_run(monkeypatch):
    monkeypatch.setattr(contract, "REGISTRY", dict(REGISTRY))
    names = {"__name__": __name__}
    for block in blocks("python"):
        exec(block, names)
    assert names["new_features"]["city_target_mean"].tolist() == pytest.approx([1 / 3])
    assert make_step({"step": "above", "columns": "price"}).fit_transform(shop())["price_high"].mean() == 0.5
