"""The stages as one scikit-learn transformer."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from featurekiln.engineer.confirmation import choose
from featurekiln.engineer.dataset import prepare
from featurekiln.engineer.dictionary import COLUMNS
from featurekiln.engineer.features import Features
from featurekiln.engineer.settings import Settings, make_settings, read_settings
from featurekiln.errors import KilnError
from featurekiln.steps.transformer import aligned
from featurekiln.tables.card import Card, make_card
from featurekiln.tables.names import match_names
from featurekiln.tables.schema import as_table

log = logging.getLogger(__name__)

Names = str | Sequence[str] | None


class FeatureEngineer(TransformerMixin, BaseEstimator):
    """Finds features for a table, keeps those that beat its raw columns, and computes them for new rows.

    The arguments are the keys of the data card and of the settings. `settings` holds the stages, as a
    dict or the path of a `steps.yml`. Train on what `fit_transform` returns: its target-aware columns
    are cross-fitted, while `transform` on the same rows would show each row its own label.
    """

    def __init__(
        self,
        *,
        target: str | None = None,
        task: str | None = None,
        metric: str | None = None,
        positive: Any = None,
        id: Names = None,
        time: str | None = None,
        horizon: str | None = None,
        group: str | None = None,
        drop: Names = None,
        allow: Names = None,
        categorical: Names = None,
        text: Names = None,
        dates: Names = None,
        numeric: Names = None,
        decimal: str | None = None,
        date_order: str | None = None,
        related: Mapping[str, Any] | None = None,
        model: str | None = None,
        effort: str | None = None,
        max_features: int | None = None,
        interpretable: bool | None = None,
        settings: Mapping[str, Any] | str | Path | None = None,
        random_state: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.target = target
        self.task = task
        self.metric = metric
        self.positive = positive
        self.id = id
        self.time = time
        self.horizon = horizon
        self.group = group
        self.drop = drop
        self.allow = allow
        self.categorical = categorical
        self.text = text
        self.dates = dates
        self.numeric = numeric
        self.decimal = decimal
        self.date_order = date_order
        self.related = related
        self.model = model
        self.effort = effort
        self.max_features = max_features
        self.interpretable = interpretable
        self.settings = settings
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit(as_table(X), y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> pd.DataFrame:
        """The training features. Rows without a label are treated as new rows."""
        table = as_table(X)
        features, labelled = self._fit(table, y)
        if len(labelled) < len(table):
            others = np.setdiff1d(np.arange(len(table)), labelled)
            parts = [features.set_axis(labelled), self.transform(table.iloc[others]).set_axis(others)]
            features = pd.concat(parts).sort_index()
        return features.set_axis(table.index)

    def transform(self, X: Any, related: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """The features of new rows. `related` gives newer tables, as {name: path or DataFrame}."""
        check_is_fitted(self, "features_")
        return self.features_.transform(as_table(X), related)

    def explain(self) -> pd.DataFrame:
        """Every column that was considered: its formula, its sources, and why it was kept or dropped."""
        check_is_fitted(self, "features_")
        return pd.DataFrame(self.choice_.dictionary, columns=COLUMNS)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self, "features_")
        recipe = self.features_.recipe
        return np.array([recipe.public_names[name] for name in recipe.output], dtype=object)

    def _fit(self, table: pd.DataFrame, y: Any) -> tuple[pd.DataFrame, np.ndarray]:
        card, settings = self._card_and_settings()
        labels = self._labels(match_names(table, card.named_columns()), y)
        if (
            card.target is None
            and labels.name in table
            and aligned(table[labels.name], len(table), "y").equals(labels)
        ):
            # The target was left in X, where it would be the best feature of all.
            card = card.model_copy(update={"target": labels.name})
        dataset = prepare(table, labels, card, settings)
        self.choice_ = choose(dataset, settings)
        for note in (*dataset.notes, self.choice_.verdict):
            log.info(note)
        draft = self.choice_.plan.refit(dataset, settings)
        self.features_ = Features.of(draft, dataset)
        self.steps_ = self.choice_.plan.as_settings(settings)
        self.feature_names_in_ = np.array(table.columns, dtype=object)
        self.n_features_in_ = table.shape[1]
        return draft.recipe.to_pandas(draft.rows.frame), dataset.positions

    def _labels(self, table: pd.DataFrame, y: Any) -> pd.Series:
        if y is None and self.target not in table:
            raise KilnError("there are no labels. Pass y, or name a column of X with target=.")
        return aligned(table[self.target] if y is None else y, len(table), "y")

    def _card_and_settings(self) -> tuple[Card, Settings]:
        given = {name: value for name, value in self.get_params(deep=False).items() if value is not None}
        stages = given.pop("settings", {})
        if isinstance(stages, str | Path):
            stages = read_settings(Path(stages))
        method = {name: given.pop(name) for name in Settings.model_fields if name in given}
        return make_card(given), make_settings({**stages, **method})
