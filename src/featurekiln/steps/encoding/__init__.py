"""Steps that turn categories into numbers."""

from featurekiln.steps.encoding.base_n import BaseN
from featurekiln.steps.encoding.bin_counts import BinCounts
from featurekiln.steps.encoding.by_name import CategoryEncoder
from featurekiln.steps.encoding.catboost import CatBoost
from featurekiln.steps.encoding.embedding import Embedding
from featurekiln.steps.encoding.frequency import Frequency
from featurekiln.steps.encoding.hashing import Hashing
from featurekiln.steps.encoding.multi_hot import MultiHot
from featurekiln.steps.encoding.native import Native
from featurekiln.steps.encoding.one_hot import OneHot
from featurekiln.steps.encoding.ordinal import Ordinal
from featurekiln.steps.encoding.target import TargetMean

__all__ = [
    "BaseN",
    "BinCounts",
    "CatBoost",
    "CategoryEncoder",
    "Embedding",
    "Frequency",
    "Hashing",
    "MultiHot",
    "Native",
    "OneHot",
    "Ordinal",
    "TargetMean",
]
