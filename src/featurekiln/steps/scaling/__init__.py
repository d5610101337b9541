"""Steps that fill gaps and change the scale of numbers, in place."""

from featurekiln.steps.scaling.clip import Clip
from featurekiln.steps.scaling.impute import Impute
from featurekiln.steps.scaling.power import Power
from featurekiln.steps.scaling.scale import Scale
from featurekiln.steps.scaling.unit_rows import UnitRows

__all__ = ["Clip", "Impute", "Power", "Scale", "UnitRows"]
