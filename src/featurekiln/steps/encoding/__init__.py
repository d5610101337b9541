"""Steps that turn categories into numbers."""

from featurekiln.steps.encoding.frequency import Frequency
from featurekiln.steps.encoding.native import Native
from featurekiln.steps.encoding.one_hot import OneHot
from featurekiln.steps.encoding.ordinal import Ordinal
from featurekiln.steps.encoding.target import TargetMean

__all__ = ["Frequency", "Native", "OneHot", "Ordinal", "TargetMean"]
