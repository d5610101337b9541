"""Writes docs/steps.md from the steps' own docstrings, options and examples."""

import inspect
import json
from dataclasses import Field, fields
from pathlib import Path
from string import Template

import yaml

import featurekiln.steps  # noqa: F401  (registers the steps)
from featurekiln.steps.contract import REGISTRY, Step
from featurekiln.steps.fitted import MAX_STEP_CELLS, MAX_STEP_WIDTH
from featurekiln.steps.selector import Selector
from featurekiln.steps.supervised import TargetStep

PAGE = Path(__file__).with_name("steps.md")
INTRODUCTION = Path(__file__).with_name("steps_introduction.template")
STAGES = ("creation", "aggregation", "encoding", "scaling", "selection")
MISSING_AND_UNSEEN = "Missing and unseen:"


def stage_of(cls: type[Step]) -> str:
    return cls.__module__.split(".")[2]


def by_stage() -> dict[str, list[type[Step]]]:
    steps = [REGISTRY[key] for key in sorted(REGISTRY)]
    return {stage: [cls for cls in steps if stage_of(cls) == stage] for stage in STAGES}


def own_options(cls: type, base: type | None) -> list[Field]:
    """Those that it adds, or describes in its own way."""
    inherited = fields(base) if base else ()
    return [part for part in fields(cls) if part not in inherited]


def options_table(options: list[Field]) -> str:
    rows = ["| Option | Default | Meaning |", "|---|---|---|"]
    for part in options:
        default = "" if part.default in (None, (), "") else f"`{as_yaml(part.default)}`"
        cells = [f"`{part.name}`", default, part.metadata["meaning"]]
        rows.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return "\n".join(rows)


def as_yaml(value: object) -> str:
    """On one line. The trip through JSON turns tuples into lists."""
    plain = json.loads(json.dumps([value]))
    return yaml.safe_dump(plain, default_flow_style=True, sort_keys=False, width=10_000).strip()[1:-1]


def facts(cls: type[Step]) -> str:
    parts = [f"`{cls.__name__}` in Python", f"Takes {', '.join(cls.takes)}"]
    if cls.finds and cls.finds != cls.takes:
        parts[-1] += f"; by default {', '.join(cls.finds)}"
    if cls.replaces:
        parts.append("Replaces its columns")
    if issubclass(cls, TargetStep):
        parts.append("[Can use the target](#steps-that-use-the-target)")
    if issubclass(cls, Selector):
        parts.append("Drops columns and changes no value")
    return ". ".join(parts) + "."


def section(cls: type[Step]) -> str:
    text = inspect.cleandoc(cls.__doc__ or "").replace(MISSING_AND_UNSEEN, f"**{MISSING_AND_UNSEEN}**")
    options = own_options(cls, TargetStep if issubclass(cls, TargetStep) else Step)
    examples = "".join(f"- {as_yaml({'step': cls.key, **example})}\n" for example in cls.examples)
    parts = [
        f"### {cls.key}",
        text,
        facts(cls),
        options and options_table(options),
        f"```yaml\n{examples}```",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def page() -> str:
    stages = by_stage()
    contents = ["| Stage | Steps |", "|---|---|"] + [
        f"| `{stage}` | {', '.join(f'[{cls.key}](#{cls.key})' for cls in steps)} |"
        for stage, steps in stages.items()
    ]
    parts = [
        Template(INTRODUCTION.read_text(encoding="utf-8")).substitute(
            contents="\n".join(contents),
            shared=options_table(own_options(Step, None)),
            target=options_table(own_options(TargetStep, Step)),
            width=f"{MAX_STEP_WIDTH:,}",
            cells=f"{MAX_STEP_CELLS:,}",
        )
    ]
    for stage, steps in stages.items():
        parts += [f"## {stage.capitalize()}\n", *map(section, steps)]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
