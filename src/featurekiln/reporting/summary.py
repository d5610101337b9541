"""The last lines of a run, as plain text."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from featurekiln.evaluation.experiments import Outcome
from featurekiln.evaluation.findings import Finding
from featurekiln.evaluation.importance import ranked
from featurekiln.evaluation.scores import Evaluation
from featurekiln.reporting import wording
from featurekiln.reporting.wording import number, printable

_TOP = 5


def summary(evaluation: Evaluation, findings: Sequence[Finding], output: Path, next_command: str) -> str:
    """Leaks first, because they void all that follows. Commands are never wrapped, so they can be copied."""
    blocks = [
        *(finding_lines(finding) for finding in findings if finding.kind == "leak"),
        _score(evaluation),
        *(finding_lines(finding) for finding in findings if finding.kind != "leak"),
        _top_features(evaluation),
        [
            f"Report    {output / '08_reporting' / 'report.html'}",
            f"Features  {output / '04_feature' / 'features.parquet'}",
            f"Model     {output / '06_models' / 'model'}",
            f"Next      {next_command}",
        ],
    ]
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks if block)


def finding_lines(finding: Finding) -> list[str]:
    label = "LEAK" if finding.kind == "leak" else "Check"
    return [
        printable(line) for line in (f"{label}: {finding.message}", f"  {finding.command}") if line.strip()
    ]


def outcome_line(outcome: Outcome, metric: str) -> str:
    """One cell of an experiment, with the spread of its lift over the folds."""
    scores = outcome.metrics
    return (
        f"  {wording.metric_name(metric)} {number(scores[metric]):>7}  lift {scores['lift']:+6.1%} "
        f"+- {scores['lift_std']:5.1%}  {scores['features']:4.0f} features  {printable(outcome.cell.name)}"
    )


def _score(evaluation: Evaluation) -> list[str]:
    metrics = evaluation.metrics
    sides = ["raw"] if wording.outcome(metrics) == "same" else ["engineered", "raw"]
    scores = ", ".join(f"{side} {number(metrics[side])}" for side in [*sides, "constant"])
    return [
        f"{wording.headline(metrics)}.",
        f"  Test {wording.metric_name(metrics['metric'])} on {metrics['rows']['test']:,} rows: {scores}.",
        f"  {wording.comparison(metrics)}",
        *([f"  {wording.UNRELIABLE}"] if metrics["unreliable"] else []),
    ]


def _top_features(evaluation: Evaluation) -> list[str]:
    features = ranked(evaluation.importance)
    top = features[features["shap"] > 0.005 * features["shap"].sum()][:_TOP]
    shares = top["shap"] / features["shap"].sum()
    lines = [f"  {share:4.0%}  {name}" for name, share in zip(top["name"], shares, strict=True)]
    return [f"Top features of {len(features):,}, by share of SHAP importance:", *lines] if lines else []
