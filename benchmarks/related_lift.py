"""The judge's loss on the sets with related tables, from each set's dataset.yml alone.

python benchmarks/related_lift.py DATA_FOLDER [SET ...] [--tuning]
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import judge

from featurekiln import FeatureEngineer

# The better of hand-written features and Featuretools' default primitives, under the same judge.
PEERS = {"nycflights13": 0.4512, "online_retail": 0.5949, "complete_journey": 9.802}


def for_tuning(task):
    """The latest training rows stand in for the test rows, so that those inform no choice."""
    moments = task.X_train[task.meta["cutoff"]]
    late = moments >= moments.quantile(1 - judge.TEST_SHARE, interpolation="higher")
    parts = {"X_train": task.X_train[~late], "y_train": task.y_train[~late]}
    parts |= {"X_test": task.X_train[late], "y_test": task.y_train[late]}
    return replace(task, **{name: part.reset_index(drop=True) for name, part in parts.items()})


def measure(task, options):
    X, told = judge.hints(task)
    engineer = FeatureEngineer(**told, effort=options.effort, n_jobs=options.threads)
    start = time.process_time()
    train = engineer.fit_transform(X, task.y_train)
    seconds = time.process_time() - start
    ours = judge.errors(task, train, engineer.transform(task.X_test), options.threads)
    raw = judge.errors(task, *judge.raw(task), options.threads)
    return judge.loss(task, raw), judge.loss(task, ours), train.shape[1], seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=list(PEERS))
    parser.add_argument("--tuning", action="store_true", help="score on held-out training rows")
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    print("| Set | Raw | featurekiln | Best peer | Below the peer | Columns | CPU seconds to fit |")
    print("|---|---|---|---|---|---|---|")
    for name in options.sets:
        task = judge.load(options.data / name)
        raw, ours, width, seconds = measure(for_tuning(task) if options.tuning else task, options)
        peer = " | " if options.tuning else f"{PEERS[name]} | {1 - ours / PEERS[name]:.1%}"
        print(f"| `{name}` | {raw:.4f} | {ours:.4f} | {peer} | {width} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
