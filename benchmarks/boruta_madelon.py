"""The Boruta step on Madelon: what it keeps, its time beside BorutaPy's, and its false alarms.

python benchmarks/boruta_madelon.py FOLDER

FOLDER holds data.parquet, and a meta.json that names the target and the relevant columns.
"""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from boruta import BorutaPy
from sklearn.ensemble import RandomForestClassifier

from featurekiln.steps.selection import Boruta

Selection = Callable[[pd.DataFrame, pd.Series], set[str]]


def kept_by_step(table: pd.DataFrame, labels: pd.Series) -> set[str]:
    return set(Boruta().fit(table, labels).get_feature_names_out())


def kept_by_borutapy(table: pd.DataFrame, labels: pd.Series) -> set[str]:
    """The settings of BorutaPy's README."""
    forest = RandomForestClassifier(n_jobs=-1, class_weight="balanced", max_depth=5)
    search = BorutaPy(forest, n_estimators="auto", random_state=1).fit(table.to_numpy(), labels.to_numpy())
    return set(table.columns[search.support_])


def measure(
    name: str, select: Selection, table: pd.DataFrame, labels: pd.Series, relevant: set
) -> np.ndarray:
    start = np.array([time.perf_counter(), time.process_time()])
    kept = select(table, labels)
    seconds = np.array([time.perf_counter(), time.process_time()]) - start
    found = f"{len(kept & relevant)} of {len(relevant)} | {len(kept - relevant)}"
    print(f"| {name} | {found} | {seconds[0]:.1f} | {seconds[1]:.1f} |", flush=True)
    return seconds


def confirms_nothing(table: pd.DataFrame, labels: pd.Series, seed: int) -> bool:
    shuffled = np.random.default_rng(seed).permutation(labels.to_numpy())
    status = Boruta().fit(table, shuffled).fitted_[0].state["evidence"]["status"]
    return "confirmed" not in status.values()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--shuffles", type=int, default=20, help="how many shuffled targets to try")
    parser.add_argument("--skip-borutapy", action="store_true", help="leave out the slow comparison")
    options = parser.parse_args()
    meta = json.loads((options.folder / "meta.json").read_text())
    table = pd.read_parquet(options.folder / "data.parquet")
    labels, relevant = table.pop(meta["target"]), set(meta["relevant"])

    print("| Boruta by | Relevant columns kept | Others kept | Seconds | CPU seconds |")
    print("|---|---|---|---|---|")
    ours = measure("featurekiln", kept_by_step, table, labels, relevant)
    if not options.skip_borutapy:
        wall, cpu = measure("BorutaPy", kept_by_borutapy, table, labels, relevant) / ours
        print(f"\nfeaturekiln is {wall:.1f} times as fast by the clock, and {cpu:.1f} times by CPU time.")
    quiet = sum(confirms_nothing(table, labels, seed) for seed in range(options.shuffles))
    print(f"\nIt confirms nothing on {quiet} of {options.shuffles} shuffled targets.")


if __name__ == "__main__":
    main()
