"""The one error that users are meant to see, and help with wording it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from pydantic import ValidationError


class KilnError(ValueError):
    """Bad input. The message gives the cause and the remedy, and needs no traceback."""


def listed(values: Iterable[object], most: int = 8) -> str:
    """Quote the first few values."""
    quoted = [f'"{value}"' for value in values]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def suggestion(name: str, known: Iterable[str], most: int = 20) -> str:
    """A sentence that offers the closest known name, or else the first few."""
    by_lower = {option.lower(): option for option in known}
    close = get_close_matches(name.lower(), by_lower, n=1, cutoff=0.7)
    if close:
        return f'Did you mean "{by_lower[close[0]]}"?'
    return f"Choose from {listed(by_lower.values(), most)}." if by_lower else "There are none."


def explained(error: ValidationError, known: Iterable[str]) -> KilnError:
    """Pydantic's first complaint as one sentence. `known` are the valid setting names."""
    first = error.errors()[0]
    path = ".".join(str(part) for part in first["loc"] if "[" not in str(part))
    if first["type"] == "extra_forbidden":
        return KilnError(f'there is no setting "{path}". {suggestion(str(first["loc"][-1]), known)}')
    if first["type"] == "missing":
        return KilnError(f'"{path}" is required. Add it.')
    problem = first["msg"].removeprefix("Value error, ").rstrip(".")
    return KilnError(f'"{path}" cannot be {first["input"]!r}: {problem}.' if path else f"{problem}.")


@contextmanager
def within(place: str) -> Iterator[None]:
    """Start the message of any KilnError with the place where it arose."""
    try:
        yield
    except KilnError as error:
        raise type(error)(f"{place}: {error}") from None
