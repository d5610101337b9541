"""Kedro's `run` command, with `--params` kept as they were typed and bad input told in one message."""

import os
import signal
from copy import copy
from typing import Any

import click
import yaml
from kedro.framework.cli.project import run as kedro_run
from kedro.framework.project import configure_logging

from featurekiln.errors import KilnError
from featurekiln.home import LOGGING

# Kedro looks for conf/logging.yml in the current folder only, and without it narrates every step.
if "KEDRO_LOGGING_CONFIG" not in os.environ:
    configure_logging(yaml.safe_load(LOGGING.read_bytes()))

_PARAMS_HELP = "Settings as key=value, with commas between them: data=sales.csv,target=churned,drop=a+b"


def _as_typed(context: click.Context, option: click.Parameter, given: Any) -> dict[str, Any]:
    """Kedro would turn 007 into 7 and no into False. Here the setting's own type decides, later."""
    if isinstance(given, dict):  # from --config
        return given
    params: dict[str, Any] = {}
    for pair in filter(None, map(str.strip, given.split(","))):
        path, sign, value = (part.strip() for part in pair.partition("="))
        if not (path and sign):
            raise click.BadParameter(f'"{pair}" is not key=value. Join the items of a list with +: drop=a+b')
        *parents, key = path.split(".")
        branch = params
        for parent in parents:
            branch = branch.setdefault(parent, {})
            if not isinstance(branch, dict):
                raise click.BadParameter(f'"{parent}" is given both a value and parts. Give it one of them.')
        if key in branch:
            raise click.BadParameter(f'"{path}" is given twice. Join the items of a list with +: drop=a+b')
        branch[key] = value or None
    return params


@click.group(name="featurekiln")
def cli() -> None:
    """Finds, checks and replays features for tabular data."""


@cli.command(params=[copy(option) for option in kedro_run.params if option.name != "params"])
@click.option("--params", type=click.UNPROCESSED, default="", callback=_as_typed, help=_PARAMS_HELP)
def run(**options: Any) -> None:
    """Find features and train a model, or run the pipelines that --pipelines names."""
    # A scheduler's request to stop is then handled as Ctrl-C is.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        click.get_current_context().invoke(kedro_run, **options)
    except KilnError as error:
        raise click.ClickException(str(error)) from None
    except KeyboardInterrupt:
        click.echo("Stopped.", err=True)
        raise click.exceptions.Exit(130) from None
    finally:
        signal.signal(signal.SIGTERM, before)
