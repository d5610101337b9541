"""The scaling that a linear model needs, which people do not want to read through."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from featurekiln.recipe.recipe import Link, Recipe


@dataclass(frozen=True)
class Scaling:
    """The model sees `(value - offset) * factor`."""

    offset: float = 0.0
    factor: float = 1.0

    def undone(self, scaled: Any) -> Any:
        return scaled / self.factor + self.offset


def without_scaling(recipe: Recipe) -> tuple[Recipe, dict[str, Scaling]]:
    """The recipe as it would describe its output before the last scalings, and those scalings."""
    links: list[Link] = []
    scalings: dict[str, Scaling] = {}
    for link in recipe.links:
        step, state = link.fitted.step, link.fitted.state
        made = [feature.name for feature in link.fitted.features]
        if step.key == "scale" and made == [step.column] and not _changed_after(link, recipe):
            so_far = scalings.get(step.column, Scaling())
            scalings[step.column] = Scaling(so_far.undone(state["offset"]), so_far.factor * state["factor"])
        elif step.key == "impute" and step.column in scalings:
            fill = scalings[step.column].undone(state["fill"])
            links.append(replace(link, fitted=replace(link.fitted, state={**state, "fill": fill})))
        else:
            links.append(link)
    return replace(recipe, links=tuple(links)), {
        name: scalings[name] for name in recipe.output if name in scalings
    }


def _changed_after(link: Link, recipe: Recipe) -> bool:
    """Whether a later step needs the column as it is scaled. Filling its gaps works on any scale."""
    later = [other.fitted.step for other in recipe.links[recipe.links.index(link) + 1 :]]
    return any(
        step.key not in ("scale", "impute") and link.fitted.step.column in step.inputs() for step in later
    )
