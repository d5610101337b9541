"""What the audit says, and the commands that put it right."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

FindingKind = Literal["leak", "classes", "duplicates", "entities", "time", "horizon", "drift", "unseen"]


@dataclass(frozen=True)
class Finding:
    """Plain text throughout, so `Finding(**asdict(finding))` is its stored form."""

    kind: FindingKind
    message: str
    columns: list[str] = field(default_factory=list)
    command: str = ""

    def __str__(self) -> str:
        return f"{self.message}\n  {self.command}" if self.command else self.message


@dataclass(frozen=True)
class Rerun:
    """How this run was started: the words before `--params`, and the parameters."""

    start: str = "kedro run"
    params: Mapping[str, Any] = field(default_factory=dict)

    def command(self, **changes: Any) -> str:
        """The same run with these parameters changed, ready for a shell."""
        pairs = [
            f"{key}={'+'.join(value) if isinstance(value, list) else value}"
            for key, value in {**self.params, **changes}.items()
        ]
        return f"{self.start} --params {shlex.quote(','.join(pairs))}" if pairs else self.start
