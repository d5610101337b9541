"""Times each step against the library call that it wraps, in CPU seconds, as a Markdown table.

    python -m benchmarks.steps [--steps one_hot target] [--rows 100000]

"Fit" is `fit_transform`, DataFrame to DataFrame. For a cross-fitted step it is divided by the number of
folds and compared with the library's `fit` alone. The targets apply at the large size: a ratio of at most
1.5, and for look-up encoders a speed-up of at least 2. A slow library's transform is timed only for those.
"""

import argparse
import pkgutil
import time
import warnings
from collections.abc import Callable, Iterator
from importlib import import_module

import pandas as pd
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from benchmarks import step_cases
from benchmarks.step_cases import Case
from featurekiln.steps.contract import REGISTRY

SMALL = 1000
SLOW_SECONDS = 2
MOST_FIT_RATIO = 1.5
LEAST_LOOK_UP_SPEED_UP = 2.0
HEADINGS = [
    "Step",
    "Against",
    "Rows",
    "Fit",
    "Library",
    "Ratio",
    "Transform",
    "Library",
    "Speed-up",
    "Target",
]


def cpu_seconds(work: Callable[[], object]) -> float:
    """The best of up to five runs. Slow work runs once."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 0.5:
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def library_times(case: Case, table: pd.DataFrame, y: pd.Series) -> tuple[float | None, float | None]:
    if case.library is None:
        return None, None
    if not hasattr(case.library, "fit"):
        return cpu_seconds(lambda: case.library(table, y)), None
    library = clone(case.library)
    transforms = hasattr(library, "transform")
    fit = library.fit_transform if transforms and not case.step.target_aware else library.fit
    fit_seconds = cpu_seconds(lambda: fit(table, y))
    if not transforms or (fit_seconds > SLOW_SECONDS and not case.look_up):
        return fit_seconds, None
    return fit_seconds, cpu_seconds(lambda: library.transform(table))


def measured(case: Case, n_rows: int) -> list[str]:
    """One row of the table."""
    step, table = clone(case.step), case.table(n_rows)
    y = case.target(table)
    if isinstance(step.columns, list):
        table = table[step.inputs()]
    fit = cpu_seconds(lambda: step.fit_transform(table, y)) / (step.folds if step.target_aware else 1)
    transform = cpu_seconds(lambda: step.transform(table))
    their_fit, their_transform = library_times(case, table, y)
    ratio = fit / their_fit if their_fit else None
    speed_up = their_transform / transform if their_transform else None
    verdict = ""
    if ratio and n_rows > SMALL:
        met = ratio <= MOST_FIT_RATIO and (not case.look_up or (speed_up or 0) >= LEAST_LOOK_UP_SPEED_UP)
        verdict = "met" if met else "**missed**"
    name = f"`{step.key}` {case.variant}".strip()
    against = case.against or (type(case.library).__name__ if case.library is not None else "")
    figures = [(fit, 4), (their_fit, 4), (ratio, 2), (transform, 4), (their_transform, 4), (speed_up, 1)]
    cells = ["" if value is None else f"{value:.{digits}f}" for value, digits in figures]
    return [name, against, f"{n_rows:,}", *cells, verdict]


def all_cases() -> Iterator[Case]:
    for module in pkgutil.iter_modules(step_cases.__path__):
        yield from import_module(f"{step_cases.__name__}.{module.name}").CASES


def show(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--steps", nargs="+", choices=sorted(REGISTRY), metavar="STEP", help="default: all")
    parser.add_argument("--rows", type=int, help="a cap on the large size, for a quick look")
    arguments = parser.parse_args()
    wanted = set(arguments.steps or REGISTRY)
    cases = [case for case in all_cases() if case.step.key in wanted]
    show(HEADINGS)
    show(["---"] * len(HEADINGS))
    # Idle threads spin, which CPU time would count. The libraries' warnings would break the table.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for case in cases:
            for n_rows in sorted({SMALL, min(case.large, arguments.rows or case.large)}):
                show(measured(case, n_rows))
    if untimed := wanted - {case.step.key for case in cases}:
        print(f"\nNot timed here: {', '.join(sorted(untimed))}.")


if __name__ == "__main__":
    main()
