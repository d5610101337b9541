"""Types of option, and wording, that several steps share."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

from featurekiln.tables.names import quoted

Item = TypeVar("Item")


def _as_several(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


def _distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(values))


# One value or a list of them.
Several = Annotated[
    tuple[Item, ...], Field(min_length=1), BeforeValidator(_as_several), AfterValidator(_distinct)
]
Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


def described(names: Sequence[str], most: int = 8) -> str:
    """Columns as a formula lists them. The feature's sources name them all."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + rest
