import json
import os
import zipfile
from pathlib import Path

from tests.project.running import QUICK, ROOT, in_new_process, metrics


def test_the_wheel_runs_the_example_in_an_empty_folder():
    built = in_new_process("-m", "hatchling", "build", "-t", "wheel", "-d", Path("dist").resolve(), cwd=ROOT)
    assert built.returncode == 0, built.stderr
    [wheel], site = Path("dist").glob("*.whl"), Path("site").resolve()
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    assert sum(path.stat().st_size for path in site.glob("featurekiln/shipped/data/**/*.*")) < 2_000_000

    Path("empty").mkdir()
    installed = {key: value for key, value in os.environ.items() if key != "MLFLOW_TRACKING_URI"}
    installed["PYTHONPATH"] = str(site)
    done = in_new_process("-m", "featurekiln", "run", "--params", QUICK, cwd="empty", env=installed)
    assert done.returncode == 0 and "warn" not in done.stderr.lower(), done.stderr
    assert metrics("empty/data")["rows"]["test"] > 1000
    assert str(site) in Path("empty/data/08_reporting/dataset.yml").read_text()
    assert {path.name for path in Path("empty").iterdir()} == {"data", "mlflow.db", "mlruns"}


def test_kedro_viz_gets_stages_layers_and_previews(trained):
    Path("src").mkdir()
    Path("pyproject.toml").write_bytes((ROOT / "pyproject.toml").read_bytes())
    done = in_new_process("-m", "kedro", "viz", "build", "--include-previews")
    assert Path("build/api/main").exists(), done.stdout + done.stderr

    chart = json.loads(Path("build/api/main").read_text())
    layers = [layer for layer in chart["layers"] if layer != "model_output"]  # of predict alone
    assert layers == ["primary", "feature", "model_input", "models", "reporting"]
    assert {"ingest", "search", "selection", "reporting"} <= chart["modular_pipelines"].keys()
    details = {
        node["name"]: json.loads(Path("build/api/nodes", node["id"]).read_text())
        for node in chart["nodes"]
        if node["type"] == "data"
    }
    assert details["importance_chart"]["preview_type"] == "ImagePreview"
    for name in ("dataset", "encoded", "choice", "evaluation", "features", "model", "feature_dictionary"):
        assert details[name]["preview_type"] == "TablePreview" and details[name]["preview"]["data"]
