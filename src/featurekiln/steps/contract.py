"""What every step is: a small declaration, a state learned from rows, and columns computed from both."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, ClassVar, Literal, Self, TypeVar, cast, dataclass_transform, get_args, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from featurekiln.errors import KilnError, explained, suggestion, within
from featurekiln.tables.frame import Column, Frame, Kind

# Nested dicts and lists of JSON values, NumPy arrays (no objects) and Levels: all that storage accepts.
State = dict[str, Any]
Columns = str | list[str] | dict[Literal["pattern", "type"], str] | None

REGISTRY: dict[str, type[Step]] = {}


@dataclass(frozen=True)
class Feature:
    """One output column. `sources` defaults to all of its step's inputs."""

    name: str
    formula: str
    sources: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Context:
    """What steps may use besides their rows."""

    seed: int = 0
    n_jobs: int = -1
    time: str | None = None  # the column with each row's moment
    related: Mapping[str, Any] = field(default_factory=dict)


def option(default: Any, meaning: str) -> Any:
    """A step's option, with its line in the reference page."""
    return field(default=default, metadata={"meaning": meaning})


@dataclass(eq=False, repr=False)
class Step:
    """Subclasses write `learn`, `features` and `apply`, which never see a label and never change `self`.

    A step is first `split` into units whose `columns` is a plain list. Those methods run on units only.
    """

    key: ClassVar[str]  # its name in settings
    takes: ClassVar[tuple[Kind, ...]] = ("number",)  # the kinds that it accepts
    finds: ClassVar[tuple[Kind, ...] | None] = None  # the kinds that it picks unasked, if fewer
    jointly: ClassVar[bool] = False  # one unit for all columns, not one for each
    replaces: ClassVar[bool] = False  # its inputs leave the output; a feature may then reuse an input's name
    after_target: ClassVar[bool] = False  # it may read target-aware columns: row-wise, or a plain scaler
    open_levels: ClassVar[bool] = False  # its categories pass unseen levels on, so pandas gets them as text
    examples: ClassVar[Sequence[dict[str, Any]]] = ({},)  # options for the reference page and contract suite

    columns: Columns = option(None, "Names, `{pattern: 'a*'}` or `{type: number}`. Default: all that suit.")
    rename: dict[str, str] | None = field(
        default=None,
        kw_only=True,
        metadata={"meaning": "Other names for its features, as `{given: wanted}`."},
    )

    def learn(self, frame: Frame, context: Context) -> State:
        return {}

    def features(self, state: State) -> list[Feature]:
        raise NotImplementedError

    def apply(self, state: State, frame: Frame, context: Context) -> Sequence[Column]:
        """One column for each feature. A row's values must not depend on the other rows."""
        raise NotImplementedError

    def pinned(self, state: State) -> Self:
        """This unit with every choice that shapes its output written in, so a refit has the same columns."""
        return self

    @property
    def target_aware(self) -> bool:
        """Whether its values depend on labels."""
        return False

    @property
    def names(self) -> list[str]:
        """A unit's `columns`."""
        assert isinstance(self.columns, list)
        return self.columns

    @property
    def column(self) -> str:
        """The one column of a unit that does not work jointly."""
        return self.names[0]

    def also_reads(self) -> list[str]:
        """Columns of any kind that other options name, such as group keys."""
        return []

    def inputs(self) -> list[str]:
        return list(dict.fromkeys([*self.names, *self.also_reads()]))

    def split(self, frame: Frame, offered: Sequence[str], context: Context) -> list[Self]:
        """The units for this table. Patterns, types and the default choose among `offered`."""
        names = self.chosen(frame, offered)
        for name in [*names, *self.also_reads()]:
            if name not in frame:
                raise KilnError(f'there is no column "{name}". {suggestion(name, frame)}')
        for name in names:
            if frame.kind(name) not in self.takes:
                raise KilnError(
                    f'column "{name}" is of type {frame.kind(name)}, but this step takes '
                    f"{' or '.join(self.takes)}. Choose another column, or give its type in the data card."
                )
        if self.jointly:
            return [replace(self, columns=names)] if names or self.also_reads() else []
        return [replace(self, columns=[name]) for name in names]

    def chosen(self, frame: Frame, offered: Sequence[str]) -> list[str]:
        if isinstance(self.columns, str | list):
            return [self.columns] if isinstance(self.columns, str) else list(dict.fromkeys(self.columns))
        wanted = self.columns or {}
        kinds = (wanted["type"],) if "type" in wanted else self.takes if wanted else self.finds or self.takes
        names = [
            name
            for name in sorted(offered)
            if frame.kind(name) in kinds
            and fnmatchcase(name, wanted.get("pattern", "*"))
            and name not in self.also_reads()
        ]
        if wanted and not names:
            raise KilnError(f"no column that this step takes matches {wanted}. Change `columns`.")
        return names

    def check(self) -> None:
        """Raise a KilnError where options that are each valid do not go together."""

    def validated(self) -> Self:
        """A copy with its options checked and in their plain form."""
        return _built(type(self), {part.name: getattr(self, part.name) for part in fields(self)})

    def declaration(self) -> dict[str, Any]:
        """The step as settings spell it, without the options left at their defaults."""
        given = {part.name: (getattr(self, part.name), part.default) for part in fields(self)}
        changed = {
            name: _plain(value)
            for name, (value, default) in given.items()
            if _plain(value) != _plain(default)
        }
        return {"step": self.key, **changed}


def _plain(value: Any) -> Any:
    """Defaults are tuples, so that they cannot change; settings have only lists."""
    if isinstance(value, dict):
        return {key: _plain(part) for key, part in value.items()}
    return [_plain(part) for part in value] if isinstance(value, list | tuple) else value


AnyStep = TypeVar("AnyStep", bound=Step)


@dataclass_transform(kw_only_default=True, eq_default=False)
def step(key: str) -> Callable[[type[AnyStep]], type[AnyStep]]:
    """Make a class's annotated attributes its options, and register it under this name."""

    def register(cls: type[AnyStep]) -> type[AnyStep]:
        cls.key = key
        REGISTRY[key] = dataclass(eq=False, repr=False, kw_only=True)(cls)
        return cls

    return register


def make_step(declaration: Mapping[str, Any] | Step) -> Step:
    """A checked step from its settings."""
    if isinstance(declaration, Step):
        return declaration.validated()
    if not isinstance(declaration, Mapping):
        raise KilnError(f"{declaration!r} is not a step. Write each as {{step: NAME}}, with its options.")
    options = dict(declaration)
    key = options.pop("step", None)
    if key is None:
        raise KilnError(f"{options} does not say which step it is. Add `step: NAME`.")
    if str(key) not in REGISTRY:
        raise KilnError(f'there is no step "{key}". {_step_meant(str(key))}')
    with within(key):
        return _built(REGISTRY[key], options)


def _step_meant(word: str) -> str:
    """Many techniques, such as `minmax`, are an option of a wider step."""
    for key, cls in sorted(REGISTRY.items()):
        for name, hint in get_type_hints(cls).items():
            if name in ("method", "coding", "strategy") and word in _choices(hint):
                return f"Write {{step: {key}, {name}: {word}}}."
    return suggestion(word, sorted(REGISTRY), most=len(REGISTRY))


def _choices(hint: Any) -> list[Any]:
    return [choice for part in get_args(hint) for choice in _choices(part)] or [hint]


def _check_choice_of_columns(wanted: Mapping[str, Any]) -> None:
    for name in wanted:
        if name not in ("pattern", "type"):
            raise KilnError(f'columns cannot be chosen by "{name}". Give names, a `pattern` or a `type`.')
    if wanted.get("type", "number") not in get_args(Kind):
        kind = str(wanted["type"])
        raise KilnError(f'there is no column type "{kind}". {suggestion(kind, get_args(Kind))}')


def _built(cls: type[AnyStep], options: dict[str, Any]) -> AnyStep:
    if isinstance(options.get("columns"), Mapping):
        _check_choice_of_columns(options["columns"])
    model = _options_model(cast(type, cls))
    try:
        built = cls(**dict(model.model_validate(options)))
    except ValidationError as error:
        raise explained(error, model.model_fields) from None
    built.check()
    return built


@cache
def _options_model(cls: type) -> type[BaseModel]:
    hints = get_type_hints(cls, include_extras=True)
    options: dict[str, Any] = {part.name: (hints[part.name], part.default) for part in fields(cls)}
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, arbitrary_types_allowed=True)
    return create_model(cls.__name__, __config__=config, **options)
