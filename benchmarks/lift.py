"""What FeatureEngineer's columns are worth on the judge's single tables, and what they cost.

python benchmarks/lift.py DATA                        # split seeds 0 to 2
python benchmarks/lift.py DATA --seeds 0 --interpretable
python benchmarks/lift.py DATA --seeds 0 --openfe-python PATH
python benchmarks/lift.py DATA --shuffled 20
"""

import argparse
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import judge
import numpy as np
from threadpoolctl import threadpool_limits

from featurekiln import FeatureEngineer

SETS = (  # noqa: SIM905
    "abalone adult airfoil amazon_access bank_marketing bike_sharing california_housing clothing_reviews "
    "concrete diabetes_130 diamonds dry_bean employee_salaries king_county magic_telescope mammography "
    "online_shoppers telco_churn wine_quality"
).split()


def engineered(task, **settings):
    """The fitted engineer, its training features and its CPU seconds."""
    X, told = judge.hints(task)
    engineer = FeatureEngineer(**told, **settings, n_jobs=1)
    started = time.process_time()
    features = engineer.fit_transform(X, task.y_train)
    return engineer, features, time.process_time() - started


def added_columns(engineer):
    return len(engineer.explain().query("kept and origin == 'automatic'"))


def measure(folder, seed, **settings):
    task = judge.load(folder, seed)
    engineer, features, seconds = engineered(task, **settings)
    ours = judge.errors(task, features, engineer.transform(task.X_test), threads=1)
    gain, error = judge.lift(task, ours, judge.errors(task, *judge.raw(task), threads=1))
    return 100 * gain, 100 * error, added_columns(engineer), seconds


def openfe_seconds(python, folder, seed):
    script = Path(__file__).with_name("openfe_peer.py")
    done = subprocess.run([python, script, folder, str(seed)], capture_output=True, text=True, check=True)
    return float(done.stdout.split()[-1])


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def report_lift(args):
    heads = [f"lift %, seed {seed}" for seed in args.seeds]
    heads += ["columns added", "CPU s", *["OpenFE CPU s"] * bool(args.openfe_python)]
    print_row("set", *heads)
    print_row("---", *["---:"] * len(heads))
    lifts, costs = [], []
    for name in args.sets:
        runs = [measure(args.data / name, seed, interpretable=args.interpretable) for seed in args.seeds]
        lifts.append([run[0] for run in runs])
        costs.append([runs[0][3]])
        if args.openfe_python:
            costs[-1].append(openfe_seconds(args.openfe_python, args.data / name, args.seeds[0]))
        cells = [f"{gain:.1f} ± {error:.1f}" for gain, error, *_ in runs]
        print_row(name, *cells, runs[0][2], *(f"{seconds:.1f}" for seconds in costs[-1]))
    blank = [""] * (1 + len(costs[0]))
    print_row("**mean**", *(f"{value:.2f}" for value in np.mean(lifts, axis=0)), *blank)
    print_row("**median**", *(f"{value:.2f}" for value in np.median(lifts, axis=0)), *blank)
    print_row("**total**", *[""] * (1 + len(args.seeds)), *(f"{s:.0f}" for s in np.sum(costs, axis=0)))


def report_shuffled(args):
    """One shuffled target for each set in turn."""
    clean = 0
    for count in range(args.shuffled):
        name = args.sets[count % len(args.sets)]
        task = judge.load(args.data / name)
        shuffled = task.y_train.sample(frac=1, random_state=count).reset_index(drop=True)
        added = added_columns(engineered(replace(task, y_train=shuffled))[0])
        clean += added == 0
        print(name, added, file=sys.stderr)
    print(f"Nothing was added on {clean} of {args.shuffled} shuffled targets.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--interpretable", action="store_true")
    parser.add_argument("--openfe-python", help="the Python of an environment that has OpenFE")
    parser.add_argument("--shuffled", type=int, help="count the columns added on this many shuffled targets")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        (report_shuffled if arguments.shuffled else report_lift)(arguments)
