"""What the contract covers: every example of every registered step, and FeatureEngineer."""

import copy
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import yaml

import featurekiln.steps  # noqa: F401  (registers the steps)
from featurekiln import FeatureEngineer
from featurekiln.engineer.features import Features
from featurekiln.engineer.settings import STAGES
from featurekiln.recipe.storage import load_tree, save_tree
from featurekiln.steps.contract import REGISTRY, make_step
from featurekiln.steps.fitted import Fitted
from featurekiln.steps.selector import Selector
from featurekiln.steps.supervised import TargetStep
from tests.related_sample import from_the_card
from tests.sample import labels, shop


def through_yaml(settings):
    return yaml.safe_load(yaml.safe_dump(settings))


def through_storage(tree, folder):
    save_tree(tree, folder / "stored.json")
    return load_tree(folder / "stored.json")


@dataclass(frozen=True, eq=False)
class StepSubject:
    name: str
    cls: type
    options: dict

    def make(self):
        return self.cls(**copy.deepcopy(self.options))

    def train(self, table, y, **rule):
        """The fitted estimator and its training features. `rule` holds groups, times and horizon."""
        step = self.make()
        return step, step.fit_transform(table, y, **rule)

    def fixed(self, step):
        """The subject that makes no choices of its own. Only selectors make any."""
        return self

    def replayed(self, step, table, y):
        """The features that the pinned declarations give when they are fitted to these rows."""
        made = {}
        for fitted in step.fitted_:
            again = make_step(through_yaml(fitted.step.declaration()) | from_the_card(self.cls))
            features = again.fit_transform(table, y)
            made |= {name: features[name] for name in again.explain()["name"]}
        return pd.DataFrame(made, index=table.index)

    def made(self, step):
        """The columns that `replayed` must give."""
        return [feature.name for fitted in step.fitted_ for feature in fitted.features]

    def reopened(self, step, folder):
        """A `transform` that has nothing but what was stored."""
        units = [{"step": fitted.step.declaration(), "state": fitted.state} for fitted in step.fitted_]
        again = copy.copy(step)
        again.fitted_ = [
            Fitted(make_step(unit["step"]), unit["state"]) for unit in through_storage(units, folder)
        ]
        return again.transform


@dataclass(frozen=True, eq=False)
class EngineerSubject:
    name: str
    options: dict = field(default_factory=dict)

    def make(self, **facts):
        return FeatureEngineer(effort="low", **{"n_jobs": 1, **copy.deepcopy(self.options), **facts})

    def train(self, table, y, groups=None, times=None, horizon=None):
        facts = {}
        if groups is not None:
            table, facts = table.assign(household=groups), {"group": "household"}
        if times is not None:
            table, facts = table.assign(moment=times), {**facts, "time": "moment", "horizon": horizon}
        engineer = self.make(**facts)
        return engineer, engineer.fit_transform(table, y)

    def fixed(self, engineer):
        return replace(self, options={"settings": through_yaml(engineer.steps_)})

    def replayed(self, engineer, table, y):
        return self.fixed(engineer).train(table, y)[1]

    def made(self, engineer):
        return list(engineer.get_feature_names_out())

    def reopened(self, engineer, folder):
        return Features.restored(through_storage(engineer.features_.stored(), folder)).transform


def few_folds(cls):
    """Three folds show what five do, for much less."""
    return {"folds": 3} if issubclass(cls, TargetStep) else {}


STEPS = [
    StepSubject(f"{key}-{number}", cls, few_folds(cls) | options | from_the_card(cls))
    for key, cls in sorted(REGISTRY.items())
    for number, options in enumerate(cls.examples, 1)
]
# What the base class does alike for every option is checked on each step's first example.
FIRST_EXAMPLES = [subject for subject in STEPS if subject.name.endswith("-1")]
SELECTORS = [subject for subject in STEPS if issubclass(subject.cls, Selector)]
TARGET_AWARE = [subject for subject in STEPS if subject.make().validated().target_aware]

NOTHING_AUTOMATIC = {stage: {"auto": False} for stage in STAGES}
# An automatic fit costs as much as a hundred others, so most checks get these steps, written in.
_WRITTEN = NOTHING_AUTOMATIC | {
    "encoding": {"auto": False, "steps": [{"step": "target", "columns": ["customer"]}]}
}
TREES = EngineerSubject("engineer-lightgbm", {"settings": _WRITTEN})
LINEAR = EngineerSubject("engineer-linear", {"model": "linear", "settings": _WRITTEN})
AUTOMATIC = [
    EngineerSubject("automatic-lightgbm"),
    EngineerSubject(
        "automatic-linear", {"model": "linear", "drop": ["review", "title", "customer", "shipped"]}
    ),
]
FIXED = [*STEPS, TREES, LINEAR]
ONE_OF_EACH = [*FIRST_EXAMPLES, TREES, LINEAR]
SUBJECTS = [*FIXED, *AUTOMATIC]


def each(subjects):
    return pytest.mark.parametrize("subject", subjects, ids=lambda subject: subject.name)


def trained(subject, task="binary"):
    """The subject fitted to the shop, and its training features. Tests share both."""
    return _trained(subject, task)


@cache
def _trained(subject, task):
    table = shop()
    return subject.train(table, labels_for(subject, task))


def labels_for(subject, task="binary"):
    """The shop's labels. Automatic trees get ones that hang on the time to ship, which raw dates hide."""
    table = shop()
    if subject is AUTOMATIC[0]:
        table["price"] = np.exp((table["shipped"] - table["ordered"]).dt.days.fillna(4))
    return labels(table, task)


def assert_same(found, expected):
    """The same columns and types, and values equal up to rounding."""
    # Most results are identical, which is much quicker to see. `equals` overlooks the order of categories.
    plain = not any(isinstance(dtype, pd.CategoricalDtype) for dtype in found.dtypes)
    if not (plain and found.equals(expected) and found.index.identical(expected.index)):
        pd.testing.assert_frame_equal(found, expected, rtol=1e-7, atol=1e-9)
