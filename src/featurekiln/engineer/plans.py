"""Each stage's automatic plan."""

from __future__ import annotations

from featurekiln.engineer.settings import Settings
from featurekiln.recipe.draft import Draft


def create(draft: Draft, settings: Settings) -> Draft:
    return draft


aggregate = search = encode = scale = select = create
