"""Stores models in the present format, with rows and what they must give. Run once for each new format.

python -m tests.stored.store
"""

import sys
from pathlib import Path

from featurekiln.engineer.confirmation import choose
from featurekiln.engineer.dataset import prepare
from featurekiln.engineer.model import fit_model
from featurekiln.engineer.settings import STAGES, make_settings
from featurekiln.recipe.storage import FORMAT_VERSION
from featurekiln.steps.contract import REGISTRY
from featurekiln.steps.selector import Selector
from featurekiln.tables.card import make_card
from tests.related_sample import cards, members, visits
from tests.sample import labels, shop


def every_step():
    """Each example of each step. Those that change a column in place get a copy of it to themselves."""
    stages, copies = {stage: {"auto": False, "steps": []} for stage in STAGES}, {}
    for key, cls in sorted(REGISTRY.items()):
        for options in () if issubclass(cls, Selector) else cls.examples:
            if cls.replaces:
                own = {f"{name}{len(copies)}": name for name in options["columns"]}
                options, copies = options | {"columns": list(own)}, copies | own
            stages[cls.__module__.split(".")[2]]["steps"].append({"step": key, **options})
    link = {"by": [{"customer": "member"}]}
    related = {
        "members": {"table": members(), **link},
        "cards": {"table": cards(), "many": True, **link},
        "visits": {"table": visits(), "time": "seen", **link},
    }
    return copies, stages, {"time": "ordered", "horizon": "0", "related": related}


def store(folder, task, settings, facts=None, copies=None):
    train, new = (
        rows.assign(**{n: rows[of] for n, of in (copies or {}).items()}) for rows in (shop(), shop(12, 1))
    )
    new.loc[0, "city"] = "Rome"
    settings = make_settings(settings)
    dataset = prepare(train, labels(train, task), make_card(facts or {}), settings)
    model = fit_model(choose(dataset, settings).plan, dataset, settings)
    model.save(folder, with_history=True)
    new.to_parquet(folder / "rows.parquet")
    model.transform(new).astype(object).to_json(folder / "features.json", orient="split", double_precision=12)
    model.predict(new).filter(regex="^pr").to_json(
        folder / "predictions.json", orient="split", double_precision=12
    )


if __name__ == "__main__":
    home = Path(__file__).with_name(f"format_{FORMAT_VERSION}")
    if home.exists():
        sys.exit(f"{home} exists. What a release stored must never be written again.")
    copies, stages, facts = every_step()
    plain = {stage: {"auto": False} for stage in STAGES}
    store(home / "every_step", "binary", stages, facts, copies)
    store(home / "linear", "multiclass", plain | {"model": "linear"}, {"drop": ["review"]})
    store(home / "forest", "regression", plain | {"model": "random_forest"}, {"metric": "rmsle"})
