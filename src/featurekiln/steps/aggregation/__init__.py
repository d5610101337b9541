"""Steps that summarise other rows: of a group, or of a related table."""

from featurekiln.steps.aggregation.groups import GroupStats
from featurekiln.steps.aggregation.joins import Latest, Lookup
from featurekiln.steps.aggregation.summaries import Children
from featurekiln.steps.aggregation.windows import Window

__all__ = ["Children", "GroupStats", "Latest", "Lookup", "Window"]
