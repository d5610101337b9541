"""From `conf/` and `--params` to checked parameters and a catalog under `output`."""

from __future__ import annotations

import shlex
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import yaml
from kedro.config import OmegaConfigLoader
from kedro.framework.context import KedroContext
from omegaconf.errors import OmegaConfBaseException

from featurekiln.errors import KilnError, suggestion
from featurekiln.home import SHIPPED

if TYPE_CHECKING:
    from kedro.io import CatalogProtocol

_SHIPPED_CONF = SHIPPED / "conf"


@contextmanager
def _quietly() -> Iterator[None]:
    """Kedro makes calls that omegaconf and pydantic have deprecated, which no user can do anything about."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(register_new_resolver|'model_fields' attribute)")
        yield


class ConfigLoader(OmegaConfigLoader):
    """Takes from the shipped `conf` whatever the folder's own lacks, so that an empty folder works."""

    def __init__(self, conf_source: str, env: str | None = None, **options: Any) -> None:
        folders = [*_SHIPPED_CONF.glob("*/"), *Path(conf_source).resolve().glob("*/")]
        self._envs = {folder.name: folder for folder in folders if folder.is_dir()}
        if env and env not in self._envs:
            raise KilnError(f"there is no folder conf/{env} for --env. {suggestion(env, sorted(self._envs))}")
        self._env = env or "local"
        with _quietly():
            super().__init__(conf_source, **options)

    def __getitem__(self, key: str) -> dict[str, Any]:
        own = self._envs["base"]
        self.base_env = str(own if any(own.glob(f"{key}*")) else _SHIPPED_CONF / "base")
        self.default_run_env = str(self._envs.get(self._env, self.base_env))
        try:
            with _quietly():
                return super().__getitem__(key)
        except (yaml.YAMLError, OmegaConfBaseException, AttributeError, TypeError, ValueError) as error:
            raise KilnError(f"cannot read the {key} in conf. {error}") from None


class Context(KedroContext):
    @cached_property
    def params(self) -> dict[str, Any]:
        """The flat keys that users write, checked and grouped as the nodes take them."""
        # Imported here, so that `kedro --help` does not wait for scikit-learn.
        from featurekiln.running.parameters import read_parameters

        typed = self._runtime_params or {}
        return read_parameters(self.config_loader["parameters"], typed, self.project_path, self._command())

    @property
    def catalog(self) -> CatalogProtocol:
        """For notebooks and kedro-viz: it loads what the last run left."""
        from featurekiln.datasets.checkpoints import bind
        from featurekiln.running.job import Job

        catalog = super().catalog
        bind(map(catalog.get, catalog.keys()), Job.of(self.params, ingests=False))
        return catalog

    def _get_catalog(self, *args: Any, **options: Any) -> CatalogProtocol:
        # `output` may come from conf or from --params, and no resolver of Kedro's sees both.
        loader = self.config_loader
        loader["globals"] = {**loader["globals"], "output": self.params["output"].as_posix()}
        with _quietly():
            return super()._get_catalog(*args, **options)

    def _command(self) -> str:
        started = click.get_current_context(silent=True)
        program = "featurekiln" if started and started.find_root().info_name == "featurekiln" else "kedro"
        return f"{program} run" + (f" --env {shlex.quote(self.env)}" if self.env else "")
