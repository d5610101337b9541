"""Small runs with nothing searched, for the tests of scores and reports."""

from dataclasses import dataclass
from functools import cache

import pandas as pd

from featurekiln.engineer.choice import Choice
from featurekiln.engineer.confirmation import choose
from featurekiln.engineer.dataset import Dataset, prepare
from featurekiln.engineer.settings import STAGES, Settings, make_settings
from featurekiln.evaluation.scores import Evaluation, evaluate
from featurekiln.tables.card import make_card
from tests.sample import labels, shop

COLUMNS = ["price", "quantity", "age", "balance", "city", "customer"]
REVENUE = {"step": "formula", "name": "revenue", "expression": "log(price * quantity)"}
STEPS = {"creation": [REVENUE], "encoding": [{"step": "target", "columns": ["customer"]}]}


def by_hand(steps=None, **method):
    stages = {stage: {"auto": False, "steps": (steps or {}).get(stage)} for stage in STAGES}
    return make_settings({"n_jobs": 1, **stages, **method})


def shop_with(task="binary", n_rows=600, columns=COLUMNS):
    table = shop(n_rows)
    return table[columns].assign(y=labels(table, task))


def dataset_of(data, settings=None, **facts):
    return prepare(data, data["y"], make_card({"target": "y", **facts}), settings or by_hand(), 0.25)


@dataclass
class Run:
    table: pd.DataFrame
    settings: Settings
    dataset: Dataset
    choice: Choice
    evaluation: Evaluation


def run_on(data, settings, **facts):
    dataset = dataset_of(data, settings, **facts)
    choice = choose(dataset, settings)
    return Run(data, settings, dataset, choice, evaluate(choice, dataset, settings))


@cache
def usual_run(task="binary", model="lightgbm"):
    return run_on(shop_with(task), by_hand(STEPS, model=model))
