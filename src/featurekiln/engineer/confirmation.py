"""Raw, engineered or selected columns: decided on rows that played no part in choosing them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from featurekiln.engineer.choice import Choice, Plan
from featurekiln.engineer.dataset import Dataset
from featurekiln.engineer.dictionary import dictionary
from featurekiln.engineer.settings import STAGES, Settings
from featurekiln.engineer.stages import chooses, run_stage, run_stages
from featurekiln.errors import KilnError, suggestion
from featurekiln.models.learner import fit_learner
from featurekiln.models.metrics import constant_predictions, row_losses, sureness
from featurekiln.recipe.draft import Draft
from featurekiln.threads import in_parallel

FOLDS = 3
# How many standard errors behind the best a simpler variant may be and still be kept.
CLEARLY = {"raw": 1.0, "selected": 0.25}
# Columns that predict no better than a constant have found nothing, whatever raw columns score.
CLEARLY_ABOVE_CHANCE = 2.0

Variants = dict[str, Draft]


def choose(dataset: Dataset, settings: Settings) -> Choice:
    """Run every stage, and confirm."""
    engineered = run_stages(dataset, settings, until="scaling")
    return confirm(engineered, run_stage("selection", engineered, dataset, settings), dataset, settings)


def confirm(engineered: Draft, selected: Draft, dataset: Dataset, settings: Settings) -> Choice:
    """`engineered` is the draft after scaling, and `selected` the one after selection."""
    losses: dict[str, np.ndarray] = {}
    if settings.selection.keep is not None:
        variant, verdict, chosen = (
            "selected",
            "not in selection.keep",
            _kept(selected, settings.selection.keep),
        )
    elif not chooses(dataset, settings):
        why = "there are too few rows to choose" if dataset.is_tiny else "every automatic stage is off"
        variant, verdict, chosen = "raw", f"no automatic features: {why}", selected
    else:
        variants = _variants(engineered, selected, dataset, settings)
        rows, losses = _held_out_losses(variants, dataset, settings)
        variant, verdict = _decide(losses, dataset.rows.rule.take(rows).clusters())
        if not variants[variant].recipe.output:
            variant, verdict = "raw", "the automatic selection found no column worth keeping"
        chosen = variants[variant]
    if not chosen.recipe.output and settings.selection.steps:
        raise KilnError("selection: no column is left. Loosen the selection steps.")
    power = 0.5 if dataset.card.task == "regression" else 1
    return Choice(
        Plan.of(chosen.recipe),
        raw_plan(dataset, settings),
        variant,
        verdict,
        {name: float(values.mean() ** power) for name, values in losses.items()},
        dictionary(chosen, selected, verdict, dataset),
        selected.evidence,
    )


def raw_plan(dataset: Dataset, settings: Settings) -> Plan:
    plain = Settings(model=settings.model, random_state=settings.random_state, n_jobs=settings.n_jobs)
    return Plan.of(run_stages(dataset, plain, automatic=False).recipe)


def _kept(draft: Draft, keep: list[str]) -> Draft:
    known = {public: name for name, public in draft.recipe.public_names.items()} | {
        n: n for n in draft.rows.frame
    }
    for name in keep:
        if name not in known:
            raise KilnError(f'selection: keep names "{name}", which no step makes. {suggestion(name, known)}')
    return draft.keeping(dict.fromkeys(known[name] for name in keep))


def _variants(engineered: Draft, selected: Draft, dataset: Dataset, settings: Settings) -> Variants:
    """From the simplest to the fullest. Hand-written steps are in all of them."""
    return {
        "raw": run_stages(dataset, settings, automatic=False),
        "selected": selected,
        "engineered": run_stage("selection", engineered, dataset, settings, automatic=False),
    }


def _held_out_losses(
    variants: Variants, dataset: Dataset, settings: Settings
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    if len(dataset.confirmation):
        return dataset.confirmation, _losses(variants, dataset, dataset.confirmation, settings)
    inner, rows = settings.model_copy(update={"n_jobs": 1}), dataset.choosing
    folds = [
        (rows[fit], rows[rest])
        for fit, rest in dataset.rows.rule.take(rows).scoring_folds(FOLDS, settings.random_state)
    ]

    def repeat_choice(fold: tuple[np.ndarray, np.ndarray]) -> dict[str, np.ndarray]:
        part = replace(dataset, choosing=fold[0])
        engineered = run_stages(part, inner, until=STAGES[-2])
        selected = run_stage("selection", engineered, part, inner)
        return _losses(_variants(engineered, selected, part, inner), part, fold[1], inner)

    results = in_parallel(repeat_choice, folds, settings.n_jobs)
    if not results:
        return rows[:0], {}
    losses = {name: np.concatenate([result[name] for result in results]) for name in results[0]}
    return np.concatenate([rest for _, rest in folds]), losses


def _losses(
    variants: Variants, dataset: Dataset, rows: np.ndarray, settings: Settings
) -> dict[str, np.ndarray]:
    held_out = dataset.rows.take(rows)

    def losses_of(draft: Draft) -> np.ndarray:
        features = draft.keeping(draft.recipe.output).transformed(held_out)
        learner = fit_learner(settings.model, draft.output, settings.random_state, 1, stop_on=features)
        return row_losses(held_out.target, learner.predict(features.frame, 1))

    # Variants with the same columns and formulas are fitted once.
    alike = {
        name: tuple((c, d.recipe.entries[c].formula) for c in d.recipe.output) for name, d in variants.items()
    }
    distinct = {columns: variants[name] for name, columns in alike.items()}
    results = dict(zip(distinct, in_parallel(losses_of, distinct.values(), settings.n_jobs), strict=True))
    constant = constant_predictions(dataset.rows.target.take(dataset.choosing), len(rows))
    return {name: results[columns] for name, columns in alike.items()} | {
        "constant": row_losses(held_out.target, constant)
    }


def _decide(losses: dict[str, np.ndarray], groups: np.ndarray | None) -> tuple[str, str]:
    if not losses:
        return "raw", "no rows could be held out to confirm automatic features"
    best = min(("raw", "selected", "engineered"), key=lambda name: losses[name].mean())

    def behind(name: str, errors: float) -> bool:
        return sureness(losses[name], losses[best], groups) > errors

    if not behind("raw", CLEARLY["raw"]) or not behind("constant", CLEARLY_ABOVE_CHANCE):
        return "raw", "automatic features did not clearly beat the raw columns on held-out rows"
    if behind("selected", CLEARLY["selected"]) or losses["selected"].mean() >= losses["raw"].mean():
        return (
            "engineered",
            "automatic features beat the raw columns on held-out rows, and pruning them lost ground",
        )
    return "selected", "the selected features beat the raw columns on held-out rows"
