"""Steps that summarise other rows: of a group, or of a related table."""

from featurekiln.steps.aggregation.groups import GroupStats

__all__ = ["GroupStats"]
