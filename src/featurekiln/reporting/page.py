"""report.html: one file that needs no network."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from featurekiln.engineer.choice import Choice
from featurekiln.engineer.dataset import Dataset
from featurekiln.evaluation.findings import Finding
from featurekiln.evaluation.importance import TOP, ranked
from featurekiln.evaluation.scores import Evaluation
from featurekiln.reporting import plots, wording
from featurekiln.reporting.sheets import feature_table

_EFFECTS = 6
_GROUPED = 8


def report_page(choice: Choice, dataset: Dataset, evaluation: Evaluation, findings: Sequence[Finding]) -> str:
    pages = Environment(
        loader=PackageLoader("featurekiln.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"number": wording.number, "percent": wording.percent, "metric": wording.metric_name}
    card, metrics, evidence = dataset.card, evaluation.metrics, choice.evidence
    dictionary = feature_table(choice, evaluation.importance).to_dict("records")
    effects = [effect for effect in evaluation.effects if abs(effect["shap"]).max() > 1e-12]
    return pages.get_template("report.html").render(
        card=card,
        table=card.table.name if isinstance(card.table, Path) else None,
        notes=dataset.notes,
        metrics=metrics,
        wording=wording,
        findings=findings,
        gain=plots.gain_bar(metrics),
        stages=plots.stage_steps(evaluation.stages, metrics["higher_is_better"]),
        stage_rows=evaluation.stages.get("rows"),
        top=[row for row in dictionary if row["kept"]][:TOP],
        sources=ranked(evaluation.importance, "source")[:_GROUPED].to_dict("records"),
        families=ranked(evaluation.importance, "family")[:_GROUPED].to_dict("records"),
        swarms=plots.swarms(effects),
        effects=list(filter(None, map(plots.effect_plot, effects)))[:_EFFECTS],
        thresholds=plots.threshold_plot(evaluation.thresholds) if evaluation.thresholds else None,
        boruta=plots.boruta_plot(evidence["boruta"]) if "boruta" in evidence else None,
        correlated=evidence["correlation"]["groups"] if "correlation" in evidence else None,
        dictionary=dictionary,
    )
