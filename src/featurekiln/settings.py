"""Kedro's project settings."""

from featurekiln.context import ConfigLoader, Context
from featurekiln.session import Session

SESSION_CLASS = Session
CONTEXT_CLASS = Context
CONFIG_LOADER_CLASS = ConfigLoader
CONFIG_LOADER_ARGS = {"merge_strategy": {"parameters": "soft"}}

# kedro-mlflow would record each run again, and kedro-viz would write into the folder of any user.
DISABLE_HOOKS_FOR_PLUGINS = ("kedro-mlflow", "kedro_mlflow", "kedro-telemetry", "kedro-viz")
