"""The stored model as an MLflow model that takes raw rows."""

from __future__ import annotations

import json
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory
from warnings import catch_warnings, filterwarnings

import pandas as pd
from mlflow import MlflowClient, pyfunc
from mlflow.entities import LoggedModelOutput
from mlflow.exceptions import MlflowException
from mlflow.models import Model as Manifest
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, Schema

from featurekiln.engineer.model import Model, load
from featurekiln.errors import KilnError
from featurekiln.tracking.runs import Run

NAME = "model"


class Served:
    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        try:
            predictions = self.model.predict(rows)
        except KilnError as error:
            # The server passes on the message of MLflow's own errors only.
            raise MlflowException.invalid_parameter_value(str(error)) from None
        # MLflow would write a copied key's gaps as NaN, which is not JSON.
        gappy = predictions.columns[predictions.isna().any()]
        return predictions.astype(dict.fromkeys(gappy, object)).where(predictions.notna(), None)


def _load_pyfunc(path: str) -> Served:
    """MLflow calls this by name."""
    # Imported late, so that training does not wait for MLflow's server code.
    from featurekiln.tracking.csv_bodies import read_as_files  # noqa: PLC0415

    model = load(path)
    if signature := _signature(model):
        read_as_files(signature.inputs, model.features.schema)
    return Served(model)


def log_model(run: Run, model: Model) -> None:
    """As `runs:/RUN/model`, with the related rows that it uses."""

    def log(client: MlflowClient, run_id: str) -> None:
        logged = client.create_logged_model(client.get_run(run_id).info.experiment_id, NAME, run_id)
        with TemporaryDirectory() as scratch:
            stored, packed = Path(scratch, "featurekiln"), Path(scratch, NAME)
            model.save(stored, with_history=True)
            pyfunc.save_model(
                str(packed),
                loader_module=__name__,
                data_path=str(stored),
                mlflow_model=Manifest(run_id=run_id, model_id=logged.model_id, signature=_signature(model)),
                pip_requirements=[_requirement()],
            )
            client.log_model_artifacts(logged.model_id, str(packed))
        client.finalize_logged_model(logged.model_id, "READY")
        client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, 0)])

    with catch_warnings():
        filterwarnings("ignore", ".*AnyType")  # that MLflow will not check such a column, which is the point
        run.attempt(log)


def _signature(model: Model) -> ModelSignature | None:
    """MLflow's conversions lose zones and gaps, so it is told only which columns must stay text."""
    codes = model.about.get("codes", ())
    # All are optional, which to MLflow means that they may have gaps. The recipe names any that it lacks.
    columns = [
        ColSpec("string" if name in codes else AnyType(), name, required=False)
        for name in dict.fromkeys([*model.features.schema, *model.carried])
    ]
    return ModelSignature(Schema(list(columns))) if columns else None


def _requirement() -> str:
    """Where this copy was installed from. The bare name might find someone else's package."""
    installed = distribution("featurekiln")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"featurekiln @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f"featurekiln @ {origin['url']}" if origin else f"featurekiln=={installed.version}"
