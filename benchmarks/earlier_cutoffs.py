"""The judge's loss on online_retail at several cutoffs, since its test rows share a single one.

python benchmarks/earlier_cutoffs.py DATA_FOLDER --featuretools-python PYTHON

windows.py says how to make the environment for Featuretools.
"""

import argparse
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import judge
import numpy as np
import pandas as pd

from featurekiln import FeatureEngineer

# The last of these labels ends before the judge's own test cutoff.
CUTOFFS = pd.to_datetime(["2011-06-01", "2011-06-16", "2011-07-01", "2011-07-16", "2011-08-01"])
HORIZON = pd.Timedelta(days=60)
SPACING = pd.Timedelta(days=61)
LEAST_HISTORY = pd.Timedelta(days=30)
MOST_TRAINING_CUTOFFS = 3


def labelled(task, purchases, cutoffs):
    """Each customer with an earlier purchase, and whether they buy again within the horizon."""
    parts, times = [], purchases["InvoiceDate"]
    for cutoff in cutoffs:
        known = np.unique(purchases["CustomerID"][times < cutoff])
        buys = np.isin(known, purchases["CustomerID"][times.between(cutoff, cutoff + HORIZON, "left")])
        parts.append(pd.DataFrame({"CustomerID": known, "cutoff_time": cutoff, task.y_train.name: buys}))
    rows = pd.concat(parts, ignore_index=True)
    return rows[list(task.X_train)].astype(task.X_train.dtypes), rows[task.y_train.name].astype(int)


def earlier_tasks(task):
    events = pd.read_parquet(task.folder / "transactions.parquet").dropna(subset="CustomerID")
    purchases = events.query("Quantity > 0 and UnitPrice > 0")
    X, y = labelled(task, purchases, task.X_train["cutoff_time"].unique())
    assert X.equals(task.X_train) and y.equals(task.y_train), "the rebuilt labels differ from the set's own"
    first = purchases["InvoiceDate"].min() + LEAST_HISTORY
    for cutoff in CUTOFFS:
        before = pd.date_range(end=cutoff - SPACING, periods=MOST_TRAINING_CUTOFFS, freq=SPACING)
        X_train, y_train = labelled(task, purchases, before[before >= first])
        X_test, y_test = labelled(task, purchases, [cutoff])
        yield replace(task, X_train=X_train, y_train=y_train, X_test=X_test, y_test=y_test)


def featuretools_features(python, tasks):
    rows = pd.concat([X for task in tasks for X in (task.X_train, task.X_test)]).drop_duplicates()
    script = Path(__file__).with_name("earlier_cutoffs_featuretools.py")
    with tempfile.TemporaryDirectory() as folder:
        files = [tasks[0].folder / "transactions.parquet", Path(folder, "rows"), Path(folder, "features")]
        rows.to_parquet(files[1], index=False)
        subprocess.run([python, "-W", "ignore", script, *files], check=True)
        return pd.read_parquet(files[2]).astype(rows.dtypes)


def compared(task, features):
    X, told = judge.hints(task)
    engineer = FeatureEngineer(**told, n_jobs=1)
    ours = judge.errors(task, engineer.fit_transform(X, task.y_train), engineer.transform(task.X_test), 1)
    sides = [X.merge(features, how="left").drop(columns=list(X)) for X in (task.X_train, task.X_test)]
    theirs = judge.errors(task, *sides, 1)
    gain, error = judge.lift(task, ours, theirs)
    return f"{judge.loss(task, ours):.4f} | {judge.loss(task, theirs):.4f} | {gain:.1%} ± {error:.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--featuretools-python", required=True)
    options = parser.parse_args()
    given = judge.load(options.data / "online_retail")
    tasks = [*earlier_tasks(given), given]
    features = featuretools_features(options.featuretools_python, tasks)
    print("| Test cutoff | Buyers in training | Buyers in test | featurekiln | Featuretools | Below it |")
    print("|---|---|---|---|---|---|")
    for task in tasks:
        shares = f"{task.y_train.mean():.0%} | {task.y_test.mean():.0%}"
        print(f"| {task.X_test['cutoff_time'][0]:%Y-%m-%d} | {shares} | {compared(task, features)} |")


if __name__ == "__main__":
    main()
