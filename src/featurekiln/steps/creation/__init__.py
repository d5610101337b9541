"""Steps that make new columns from a row's own cells."""

from featurekiln.steps.creation.axes import Pca, Zca
from featurekiln.steps.creation.bins import Bins
from featurekiln.steps.creation.cross import Cross
from featurekiln.steps.creation.curves import Polynomial, Splines
from featurekiln.steps.creation.dates import Cycles, DateParts, Elapsed
from featurekiln.steps.creation.formula import Formula
from featurekiln.steps.creation.kmeans import KMeans
from featurekiln.steps.creation.linear_score import LinearScore
from featurekiln.steps.creation.neighbours import Neighbours
from featurekiln.steps.creation.positions import PercentileRank, ZScore
from featurekiln.steps.creation.row_stats import RowStats
from featurekiln.steps.creation.text_score import TextScore
from featurekiln.steps.creation.text_stats import TextStats
from featurekiln.steps.creation.tfidf import Tfidf

__all__ = [
    "Bins",
    "Cross",
    "Cycles",
    "DateParts",
    "Elapsed",
    "Formula",
    "KMeans",
    "LinearScore",
    "Neighbours",
    "Pca",
    "PercentileRank",
    "Polynomial",
    "RowStats",
    "Splines",
    "TextScore",
    "TextStats",
    "Tfidf",
    "ZScore",
    "Zca",
]
