"""Tables that mislead other tools, through FeatureEngineer."""

import logging

import numpy as np
import pandas as pd

from featurekiln import FeatureEngineer
from featurekiln.steps import TargetMean
from tests.contract.subjects import NOTHING_AUTOMATIC, TREES
from tests.sample import labels, shop


def test_a_row_number_in_a_table_sorted_by_its_target_is_never_a_feature():
    table = shop(140).sort_values("price", ignore_index=True).reset_index(names="row")
    settings = {"creation": {"steps": [{"step": "zscore"}]}}
    engineer = FeatureEngineer(target="price", settings=settings, n_jobs=1).fit(table)
    assert "age_zscore" in engineer.get_feature_names_out()
    assert not [name for name in engineer.get_feature_names_out() if name.startswith("row")]


def test_a_count_with_21_values_is_a_number_and_not_21_classes():
    table, counts = shop()[["customer"]], np.arange(240) % 21
    for estimator in (TargetMean(), TREES.make()):
        features = estimator.fit_transform(table, counts)
        assert list(features) == ["customer_target_mean"]
        assert 9 < features["customer_target_mean"].mean() < 11


def test_category_codes_are_the_same_when_the_rows_are_sorted_by_class():
    table = shop()[["city", "customer"]]
    y = labels(shop()).sort_values()
    engineer = FeatureEngineer(model="random_forest", settings=NOTHING_AUTOMATIC)
    assert (
        engineer.fit_transform(table.loc[y.index], y)
        .sort_index()
        .equals(engineer.fit_transform(table, y.sort_index()))
    )


def test_of_500_classes_ten_get_columns_and_a_class_of_one_row_stays_and_is_named(caplog):
    y = pd.Series([*np.repeat([f"class {number}" for number in range(499)], 2), "alone"])
    with caplog.at_level(logging.INFO, "featurekiln"):
        features = TREES.make().fit_transform(shop(len(y))[["customer"]], y)
    assert features.shape == (len(y), 10)
    assert '"alone"' in caplog.text
