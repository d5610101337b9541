# Every target sets up .venv first. Pass arguments with ARGS, as in: make run ARGS="--env tutorial"
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

export KEDRO_DISABLE_TELEMETRY := 1
export MLFLOW_DISABLE_TELEMETRY := true

.PHONY: run test lint mlflow viz

run: $(INSTALLED)
	$(BIN)/kedro run $(ARGS)

# The tests already fill the cores, so idle threads must not spin.
test: export OMP_WAIT_POLICY := passive
test: export OPENBLAS_NUM_THREADS := 1
test: $(INSTALLED)
	$(BIN)/pytest --numprocesses auto $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# MLflow's job runners serve nothing here, and would be nine more processes.
mlflow: export MLFLOW_SERVER_ENABLE_JOB_EXECUTION := false
mlflow: $(INSTALLED)
	$(BIN)/mlflow ui --backend-store-uri $(or $(MLFLOW_TRACKING_URI),sqlite:///mlflow.db) --workers 1 $(ARGS)

# Built and then served, because `kedro viz run` asks the package index for its own newest version.
viz: $(INSTALLED)
	$(BIN)/kedro viz build --include-previews
	$(BIN)/python -m http.server 4141 --bind 127.0.0.1 --directory build

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[dask,dev,viz]"
	touch $@
