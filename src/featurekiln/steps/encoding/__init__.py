"""Steps that turn categories into numbers."""

from featurekiln.steps.encoding.native import Native

__all__ = ["Native"]
