"""Keeping the columns with the best scores."""

from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import NonNegativeFloat, PositiveInt

from featurekiln.steps.contract import option
from featurekiln.steps.selector import Selector, Verdict


def best_first(scores: Mapping[str, float]) -> list[str]:
    """Scores that differ only by rounding are tied, and ties go by name."""
    return sorted(scores, key=lambda name: (-float(f"{scores[name]:.10g}"), name))


def cut(scores: Mapping[str, float], measure: str, top_k: int | None, threshold: float | None) -> Verdict:
    """Keep the columns that are among the `top_k` and above the `threshold`, as far as those are given."""
    kept, dropped = {}, {}
    for rank, name in enumerate(best_first(scores), 1):
        found = f"{measure} {scores[name]:.3g}, rank {rank} of {len(scores)}"
        if threshold is not None and scores[name] <= threshold:
            dropped[name] = f"{found}: not above {threshold:g}"
        elif top_k is not None and rank > top_k:
            dropped[name] = f"{found}: not in the top {top_k}"
        else:
            kept[name] = found
    return Verdict(kept, dropped, {"scores": dict(scores)})


@dataclass(eq=False, repr=False, kw_only=True)
class Ranker(Selector):
    """A selector that scores each column against the target."""

    top_k: PositiveInt | None = option(None, "Keep at most this many. Default without `threshold`: half.")
    threshold: NonNegativeFloat | None = option(None, "Keep only columns that score above this.")

    def most_kept(self, candidates: int) -> int:
        return self.top_k or (max(1, candidates // 2) if self.threshold is None else candidates)

    def verdict(self, scores: Mapping[str, float], measure: str) -> Verdict:
        return cut(scores, measure, self.most_kept(len(scores)), self.threshold)
