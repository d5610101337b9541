"""The encoders of category_encoders, each kept as a look-up table."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import JsonValue

from featurekiln.errors import KilnError, suggestion
from featurekiln.steps.contract import Context, Feature, State, option, step
from featurekiln.steps.encoding.lookup import Level, TargetTableEncoder, in_order, is_yes_or_no
from featurekiln.steps.fitted import check_size
from featurekiln.tables.frame import Frame
from featurekiln.tables.keys import Levels

# Listed here so that opening a stored model need not import the library.
SUPERVISED = {
    "cat_boost": "CatBoostEncoder",
    "count_target": "CountTargetEncoder",
    "glmm": "GLMMEncoder",
    "james_stein": "JamesSteinEncoder",
    "leave_one_out": "LeaveOneOutEncoder",
    "m_estimate": "MEstimateEncoder",
    "quantile": "QuantileEncoder",
    "summary": "SummaryEncoder",
    "target": "TargetEncoder",
    "woe": "WOEEncoder",
}
LABEL_FREE = {
    "backward_difference": "BackwardDifferenceEncoder",
    "base_n": "BaseNEncoder",
    "binary": "BinaryEncoder",
    "gray": "GrayEncoder",
    "helmert": "HelmertEncoder",
    "one_hot": "OneHotEncoder",
    "ordinal": "OrdinalEncoder",
    "polynomial": "PolynomialEncoder",
    "rank_hot": "RankHotEncoder",
    "sum": "SumEncoder",
}
# A table learned from distinct levels cannot stand in for these.
OWN_STEPS = {"count": "frequency", "hashing": "hashing", "multihot": "multi_hot"}

_CLASSES = SUPERVISED | LABEL_FREE
_NARROW = {"base_n", "binary", "gray", "ordinal"}
_LOG_ODDS = {"count_target", "woe"}
_FIXED = {"cols", "return_df", "drop_invariant", "mapping", "composite_cols", "keep_components", "verbose"}


@step("category_encoder")
class CategoryEncoder(TargetTableEncoder):
    """Any other encoder of the category_encoders package, by name. Those that use the target are
    cross-fitted, and fitted once for each class of a multiclass target.

    Missing and unseen: as the encoder's `handle_missing` and `handle_unknown` say. By default an unseen
    level gets the overall value, or zeros. Missing is a level of its own only where the target is used.
    """

    examples = (
        {"columns": ["customer"], "encoder": "m_estimate", "options": {"m": 5}},
        {"columns": ["size"], "encoder": "helmert", "levels": ["S", "M", "L", "XL"]},
        {"columns": ["customer"], "encoder": "gray"},
    )

    encoder: str = option(
        "james_stein",
        f"With the target: {', '.join(f'`{name}`' for name in SUPERVISED)}. "
        f"Without: {', '.join(f'`{name}`' for name in LABEL_FREE)}. Or a class name: `WOEEncoder`.",
    )
    options: dict[str, JsonValue] | None = option(None, "The encoder's own arguments.")
    levels: list[Level] | None = option(
        None, "For encoders without the target, the levels in order. Default: those seen, sorted."
    )

    @property
    def kind(self) -> str:
        """The encoder's short name."""
        wanted = _squeezed(self.encoder)
        if wanted in OWN_STEPS:
            raise KilnError(f'"{self.encoder}" has a step of its own. Use `step: {OWN_STEPS[wanted]}`.')
        for name in _CLASSES:
            if _squeezed(name) == wanted:
                return name
        raise KilnError(f'there is no encoder "{self.encoder}". {suggestion(self.encoder, sorted(_CLASSES))}')

    @property
    def target_aware(self) -> bool:
        return self.kind in SUPERVISED

    def check(self) -> None:
        # Label-free encoders see each level once, so they cannot tell which are rare.
        fixed = _FIXED if self.target_aware else {*_FIXED, "min_group_size"}
        for name, value in (self.options or {}).items():
            if name in fixed or (name.startswith("handle_") and value == "error"):
                raise KilnError(f"options cannot set {name} to {value!r} here. Leave it out.")

    def learn(self, frame: Frame, context: Context) -> State:
        seen = in_order(Levels.seen_in(frame[self.column]).values)
        levels = Levels(seen if self.levels is None else dict.fromkeys(self.levels))
        if not self.target_aware and self.kind not in _NARROW:
            check_size(len(levels), frame.n_rows)
        return {"levels": levels}

    def design(self, state: State, frame: Frame) -> Any:
        return state["levels"].locate(frame[self.column])

    def pinned(self, state: State) -> Self:
        return self if self.target_aware else replace(self, levels=state["levels"].values)

    def features(self, state: State) -> list[Feature]:
        name, formula = f"{self.column}_{self.kind}", f"{_CLASSES[self.kind]} of {self.column}"
        width = state["learned"]["table"].shape[1] // len(self.per_class(name, formula))
        if width == 1:
            return self.per_class(name, formula)
        return [
            feature
            for number in range(1, width + 1)
            for feature in self.per_class(f"{name}_{number}", f"column {number} of {formula}")
        ]

    def learn_target(self, state: State, design: Any, y: np.ndarray, context: Context) -> State:
        size = len(state["levels"])
        if not self.target_aware:
            # Numbers stand in for the levels, since some encoders would sort names again.
            cells = np.array([*range(size + 1), np.nan])
            return {"table": self._table(cells[:size], None, cells) if size else np.zeros((2, 0))}
        if self.kind in _LOG_ODDS and not is_yes_or_no(y):
            raise KilnError(f"{self.kind} needs classes, and the target is a number. Use james_stein.")
        # No key is empty, so the empty string asks what an unseen level gets.
        cells = np.array([*state["levels"].values, "", np.nan], dtype=object)
        tables = [self._supervised_table(cells, design, column) for column in y.T]
        return {"table": np.stack(tables, axis=2).reshape(len(cells), -1)}

    def _supervised_table(self, cells: np.ndarray, places: np.ndarray, y: np.ndarray) -> np.ndarray:
        if y.min() < y.max():
            return self._table(cells[places], y.astype(int) if self.kind in _LOG_ODDS else y, cells)
        # The library refuses a constant target, which a small fold or a rare class can have.
        width = len(getattr(self._built(), "quantiles", [0.5]))
        return np.full((len(cells), width), 0.0 if self.kind in _LOG_ODDS else y[0])

    def _table(self, rows: np.ndarray, y: np.ndarray | None, cells: np.ndarray) -> np.ndarray:
        encoder = self._built()
        try:
            with np.errstate(all="ignore"):
                encoder.fit(pd.DataFrame({self.column: rows}, dtype=rows.dtype), y)
                return encoder.transform(pd.DataFrame({self.column: cells}, dtype=cells.dtype)).to_numpy(
                    float
                )
        except (ValueError, TypeError) as error:
            raise KilnError(
                f'{self.kind} failed on column "{self.column}" ({error}). Check its `options`.'
            ) from None

    def _built(self) -> Any:
        import category_encoders

        try:
            return getattr(category_encoders, _CLASSES[self.kind])(cols=[self.column], **(self.options or {}))
        except ImportError as error:
            raise KilnError(str(error)) from None
        except (ValueError, TypeError) as error:
            raise KilnError(f"{self.kind} refuses its options ({error}). Correct `options`.") from None


def _squeezed(name: str) -> str:
    return name.lower().replace("_", "").removesuffix("encoder")
