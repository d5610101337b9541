"""Types of option that several steps share."""

from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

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
