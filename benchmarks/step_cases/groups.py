"""Group statistics against pandas."""

from benchmarks.step_cases import Case
from featurekiln import steps

STATS = ["count", "mean", "median", "std", "max"]


def joined(table, y):
    return table.join(table.groupby("customer")["price"].agg(STATS), on="customer")


def ranked(table, y):
    return table.assign(rank=table.groupby("customer")["price"].rank(method="min"))


CASES = [
    Case(steps.GroupStats(["price"], by=["customer"], stats=STATS), joined, "groupby.agg and join"),
    Case(steps.GroupStats(["price"], by=["customer"], stats=["rank"]), ranked, "groupby.rank", "rank"),
]
