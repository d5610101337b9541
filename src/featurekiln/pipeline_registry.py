"""The pipelines that `kedro run --pipelines` can name."""

from kedro.pipeline import Pipeline

from featurekiln.engineer.settings import STAGES
from featurekiln.pipelines import experiments, features, ingest, modeling, reporting, scoring


def register_pipelines() -> dict[str, Pipeline]:
    training = {
        "ingest": ingest.create_pipeline(),
        **{stage: features.create_pipeline(stage) for stage in STAGES},
        "modeling": modeling.create_pipeline(),
        "reporting": reporting.create_pipeline(),
    }
    return {
        "__default__": Pipeline(training.values()),
        **training,
        "predict": scoring.create_pipeline("predict"),
        "transform": scoring.create_pipeline("transform"),
        "experiments": experiments.create_pipeline(),
    }
