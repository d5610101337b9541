"""What the terminal shows: a line for each finished stage, and a clock for the one at work."""

from __future__ import annotations

import logging
import sys
from collections import Counter
from pathlib import Path
from time import perf_counter
from typing import Self

import click
from kedro.pipeline import Pipeline
from kedro.pipeline.node import Node
from rich import progress
from rich.console import Console

from featurekiln.recipe.storage import ARRAYS


class Progress:
    def __init__(self, pipeline: Pipeline) -> None:
        # A stage is over when its outputs are written, which for scoring is when the work is done.
        self.stages = {name: node.namespace or node.name for node in pipeline.nodes for name in node.outputs}
        self.left = Counter(self.stages.values())
        self.started: dict[str, float] = {}
        console = Console(stderr=True, highlight=False, soft_wrap=True)
        self.bar = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.TimeElapsedColumn(),
            console=console,
            transient=True,
            refresh_per_second=4,
            disable=not console.is_terminal,
        )
        self.task = self.bar.add_task("starting", total=None)

    def __enter__(self) -> Self:
        # While the clock runs, rich stands in for stderr, and log lines must go through it too.
        streams = [handler for handler in logging.root.handlers if isinstance(handler, logging.StreamHandler)]
        self.handlers = [handler for handler in streams if handler.stream is sys.stderr]
        self.bar.start()
        self._follow_stderr()
        return self

    def __exit__(self, *error: object) -> None:
        self._stop()

    def _stop(self) -> None:
        self.bar.stop()
        self._follow_stderr()

    def _follow_stderr(self) -> None:
        for handler in self.handlers:
            handler.setStream(sys.stderr)

    def show(self, work: str) -> None:
        self.bar.reset(self.task, description=work)

    def start(self, node: Node) -> None:
        self.started.setdefault(node.namespace or node.name, perf_counter())
        self.show(node.name.replace(".", ": ").replace("_", " "))

    def finish(self, output: str) -> None:
        stage = self.stages[output]
        self.left[stage] -= 1
        if not self.left[stage]:
            done = sum(not count for count in self.left.values())
            seconds = perf_counter() - self.started[stage]
            self.bar.console.print(f"[{done}/{len(self.left)}] {stage:<12}{seconds:6.1f} s", markup=False)

    def close(self, summary: str | None, written: list[Path]) -> None:
        self._stop()
        files = [f"Wrote {shown(path)}" for path in written if path.suffix != ARRAYS]
        click.echo(f"\n{summary}" if summary else "\n".join(files))


def shown(path: Path) -> Path:
    """The path as short as it can be typed from here."""
    here = Path.cwd().resolve()
    return path.relative_to(here) if path.is_relative_to(here) else path
