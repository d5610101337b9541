"""The seconds that `kedro run` adds to the work itself, with an existing MLflow store.

python benchmarks/overhead.py [ROWS ...]

The work is timed inside the run, because two long runs differ by more than the overhead.
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

from lift import print_row
from whole_run import PARAMS, WRITE, measured

ROUNDS = 3
# What a script would have to load to do the same work without Kedro and MLflow.
LOAD = "import featurekiln.engineer.confirmation, featurekiln.evaluation.audit, featurekiln.evaluation.scores"
TIMED_RUN = """
import atexit, functools, os, pathlib, time
from featurekiln.home import LOGGING
from featurekiln.running.imports import importing

os.environ["KEDRO_LOGGING_CONFIG"] = str(LOGGING)
with importing():
    from featurekiln.pipelines import features, ingest, modeling
spent = []

def timed(work):
    @functools.wraps(work)
    def call(*args):
        start = time.perf_counter()
        result = work(*args)
        spent.append(time.perf_counter() - start)
        return result
    return call

WORK = {ingest: "read_dataset audit", features: "run_stage confirm", modeling: "evaluate fit_model"}
for module, names in WORK.items():
    for name in names.split():
        setattr(module, name, timed(getattr(module, name)))
atexit.register(lambda: pathlib.Path("work").write_text(str(sum(spent))))
from featurekiln.__main__ import main
main()
"""


def overhead(folder):
    whole, _ = measured([sys.executable, "-c", TIMED_RUN, "run", *PARAMS], folder)
    loading, _ = measured([sys.executable, "-c", LOAD], folder)
    return whole - loading - float(Path(folder, "work").read_text())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measured([sys.executable, "-c", WRITE, "100"], scratch)
        overhead(scratch)  # so that the MLflow store exists
        print_row("rows", "added seconds, median", "at most")
        print_row(*["---:"] * 3)
        for n_rows in map(int, sys.argv[1:] or (1000, 100_000, 1_000_000)):
            measured([sys.executable, "-c", WRITE, str(n_rows)], scratch)
            added = [overhead(scratch) for _ in range(ROUNDS)]
            print_row(f"{n_rows:,}", f"{median(added):.1f}", f"{max(added):.1f}")
