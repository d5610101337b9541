"""A Kedro session that always leaves its outputs whole and its record true."""

from __future__ import annotations

import errno
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from kedro.framework.project import pipelines
from kedro.framework.session import KedroSession
from kedro.io import DatasetError
from kedro.pipeline import Pipeline
from kedro.runner import ParallelRunner

from featurekiln.errors import KilnError, suggestion
from featurekiln.home import project_root
from featurekiln.running.imports import importing

_NODE_FILTERS = ("tags", "from_nodes", "to_nodes", "node_names", "from_inputs", "to_outputs")


class Session(KedroSession):
    """Kedro calls no hook on Ctrl-C, so what the hooks open is closed here."""

    def __init__(self, session_id: str, project_path: Path | str | None = None, **options: Any) -> None:
        super().__init__(session_id, project_path=project_path or project_root(), **options)

    def run(self, *args: Any, **options: Any) -> dict[str, Any]:
        with importing():
            from featurekiln.hooks import RunHooks

        _check_nodes(options)
        if isinstance(options.get("runner"), ParallelRunner):
            raise KilnError("each stage already uses every core, in one process. Leave out --runner.")
        try:
            with ExitStack() as opened:
                hooks = RunHooks(opened)
                self._hook_manager.register(hooks)
                opened.callback(self._hook_manager.unregister, hooks)
                return super().run(*args, **options)
        except (DatasetError, OSError) as error:
            raise _for_users(error) from None


def _check_nodes(options: dict[str, Any]) -> None:
    names = options.get("pipeline_names") or ["__default__"]
    for name in names:
        if name not in pipelines:
            raise KilnError(f'there is no pipeline "{name}". {suggestion(name, pipelines)}')
    filters = {key: options.get(key) for key in _NODE_FILTERS}
    try:
        Pipeline(pipelines[name] for name in names).filter(
            **filters, node_namespaces=options.get("namespaces")
        )
    except ValueError as error:
        cause = str(error).partition(". ")[0].rstrip(".")
        raise KilnError(f"{cause}. Choose whole stages, as in --pipelines modeling,reporting.") from None


def _for_users(error: BaseException) -> BaseException:
    """Kedro wraps whatever a dataset raises. Anything but bad input and the disk keeps its traceback."""
    while isinstance(error, DatasetError) and error.__cause__:
        error = error.__cause__
    if not isinstance(error, OSError):
        return error
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return KilnError(
            "there is no room on the disk, so the earlier outputs stay as they were. "
            "Free some space, or choose another folder with output=."
        )
    cause = f'cannot use "{error.filename}": {error.strerror}' if error.filename else str(error)
    return KilnError(f"{cause}. Check the path and its permissions.")
