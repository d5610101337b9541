"""Steps that make new columns from a row's own cells."""

from featurekiln.steps.creation.dates import Cycles, DateParts, Elapsed
from featurekiln.steps.creation.formula import Formula
from featurekiln.steps.creation.linear_score import LinearScore
from featurekiln.steps.creation.neighbours import Neighbours
from featurekiln.steps.creation.text_score import TextScore
from featurekiln.steps.creation.text_stats import TextStats
from featurekiln.steps.creation.tfidf import Tfidf

__all__ = [
    "Cycles",
    "DateParts",
    "Elapsed",
    "Formula",
    "LinearScore",
    "Neighbours",
    "TextScore",
    "TextStats",
    "Tfidf",
]
