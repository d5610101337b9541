"""Each notebook runs from top to bottom, and then a last cell checks what it found."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

CHECKS = {
    "from_csv_to_features": """
assert loss_of(train_features, test_features) < loss_of(X_train, X_test)
assert any({"debt", "income"} <= set(sources) for sources in engineer.explain().query("kept")["sources"])
""",
    "comparing_experiments": """
parent = mlflow.get_run(runs["tags.mlflow.parentRunId"][0])
assert len(runs) == 4 and set(runs["tags.mlflow.parentRunId"]) == {parent.info.run_id}
assert {*runs["status"], parent.info.status} == {"FINISHED"}
assert runs.filter(regex="^(params|metrics.(log_loss|auc|lift))").notna().all(axis=None)
assert [file.path for file in mlflow.artifacts.list_artifacts(run_id=runs["run_id"][0])] == ["importance.csv"]
written = pd.read_csv(folder / "data" / "08_reporting" / "experiments.csv")
assert sorted(written["log_loss"].round(9)) == sorted(runs["metrics.log_loss"].round(9))
assert len(sources) > 3
""",
}


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[2].glob("notebooks/*.ipynb")), ids=lambda p: p.stem
)
def test_the_notebook_runs(path, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(CHECKS[path.stem]))
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
