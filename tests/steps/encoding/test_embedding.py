"""Embeddings and the network behind them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from featurekiln import KilnError
from featurekiln.steps import Embedding
from featurekiln.steps.encoding.network import untrained
from tests.sample import labels, shop


def assert_alike_are_close(vectors, kinds):
    distances, alike = cdist(vectors, vectors), kinds[:, None] == kinds
    assert distances[alike].max() < distances[~alike].min()


def shops(n_rows=4000):
    """30 shops of three kinds. Two kinds have the same mean, and differ only in how they react to rain."""
    rng = np.random.default_rng(0)
    shop_of, rain = rng.integers(0, 30, n_rows), rng.normal(size=n_rows)
    y = np.choose(shop_of % 3, [rain, -rain, 2]) + rng.normal(0, 0.3, n_rows)
    return pd.DataFrame({"shop": shop_of, "rain": rain}), y


def test_levels_that_behave_alike_end_up_close_even_where_means_cannot_tell():
    vectors = Embedding("shop", alongside="rain").fit(*shops()).vectors("shop")
    assert_alike_are_close(vectors, vectors.index.astype(int).to_numpy() % 3)


def test_levels_that_lead_to_the_same_class_end_up_close():
    rng = np.random.default_rng(0)
    levels = rng.integers(0, 20, 3000)
    y = np.where(rng.random(3000) < 0.8, levels % 4, rng.integers(0, 4, 3000))
    vectors = Embedding("x", task="multiclass").fit(pd.DataFrame({"x": levels}), y).vectors("x")
    assert_alike_are_close(vectors, vectors.index.astype(int).to_numpy() % 4)


def test_axes_agree_across_folds_and_with_new_rows():
    table, y = shops()
    step = Embedding("shop", alongside="rain")
    training = step.fit_transform(table, y).drop(columns="rain")
    assert training.corrwith(step.transform(table)).drop("rain").min() > 0.9


def test_exported_vectors_are_the_features_and_an_unseen_level_is_zero():
    table = shop()[["customer", "city"]]
    step = Embedding(dimensions=3, updates=20).fit(table, labels(shop()))
    vectors = step.vectors("customer")
    found = step.transform(pd.DataFrame({"customer": ["c7", "new"], "city": "Oslo"}))
    assert_array_equal(found[vectors.columns], [vectors.loc["c7"], np.zeros(3)])
    assert vectors.shape == (40, 3)
    with pytest.raises(KilnError, match='Did you mean "city"'):
        step.vectors("citty")


def test_only_numbers_go_alongside():
    with pytest.raises(KilnError, match='alongside takes numbers, and "size" is not one'):
        Embedding("city", alongside="size").fit(shop(), labels(shop()))


def test_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    network = untrained((5, 2), inputs=5, hidden=3, outputs=2, seed=0)
    network.vectors[:] = rng.normal(size=(5, 2))
    levels, numbers, y = rng.integers(0, 5, (9, 2)), rng.normal(size=(9, 1)), rng.normal(size=(9, 2))

    def loss():
        inputs = np.hstack([network.vectors[levels[:, 0]], network.vectors[levels[:, 1]], numbers])
        output = np.tanh(inputs @ network.first + network.first_bias) @ network.second + network.second_bias
        return ((output - y) ** 2).sum() / 2 / len(y)

    for part, gradient in zip(network.parts, network.gradients(levels, numbers, y), strict=True):
        for place in np.ndindex(part.shape):
            before = loss()
            part[place] += 1e-7
            assert_allclose((loss() - before) / 1e-7, gradient[place], atol=1e-5)
