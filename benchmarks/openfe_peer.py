"""OpenFE's CPU seconds to fit on one of the judge's sets. Runs in an environment of its own."""

import contextlib
import io
import os
import sys
import tempfile
from pathlib import Path

import judge
from openfe import OpenFE


def cpu_seconds():
    return sum(os.times()[:4])  # with its worker processes


def main(folder, seed):
    task = judge.load(Path(folder).resolve(), seed)
    train = judge.raw(task)[0]
    kind = "regression" if task.meta["task"] == "regression" else "classification"
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        started = cpu_seconds()
        with contextlib.redirect_stdout(io.StringIO()):
            OpenFE().fit(train, task.y_train.to_frame(), kind, feature_boosting=True, n_jobs=1, verbose=False)
        print(cpu_seconds() - started)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
