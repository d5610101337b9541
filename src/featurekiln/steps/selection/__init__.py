"""Steps that keep some columns and drop the others."""

from featurekiln.steps.selection.boruta import Boruta
from featurekiln.steps.selection.correlation import CorrelationPruning
from featurekiln.steps.selection.importance import Importance, RecursiveElimination
from featurekiln.steps.selection.univariate import MutualInformation, TargetCorrelation
from featurekiln.steps.selection.variance import Variance

__all__ = [
    "Boruta",
    "CorrelationPruning",
    "Importance",
    "MutualInformation",
    "RecursiveElimination",
    "TargetCorrelation",
    "Variance",
]
