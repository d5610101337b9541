from threading import Barrier, Event

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import sqrtm
from sklearn import cluster
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale
from threadpoolctl import ThreadpoolController

from featurekiln.errors import KilnError
from featurekiln.steps import KMeans, Pca, Zca
from featurekiln.threads import in_parallel, one_thread


def correlated():
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(300, 5)) @ rng.normal(size=(5, 5)) + 9, columns=list("abcde"))


def blobs():
    rng = np.random.default_rng(0)
    blob = rng.integers(0, 3, 300)
    points = np.array([[0, 0], [10, 900], [20, 0]])[blob] + rng.normal(size=(300, 2)) * [1, 50]
    return pd.DataFrame(points, columns=["a", "b"]), blob


def added(output, table):
    return output.drop(columns=list(table)).to_numpy()


@pytest.mark.parametrize(
    ("components", "whiten", "standardise"), [(3, False, True), (0.9, True, True), (0.6, False, False)]
)
def test_pca_matches_scikit_learn(components, whiten, standardise):
    table = correlated()
    step = Pca(components=components, whiten=whiten, standardise=standardise)
    library = PCA(components, whiten=whiten)
    expected = library.fit_transform(scale(table) if standardise else table)
    assert_allclose(added(step.fit_transform(table), table), expected, atol=1e-9)
    for formula, share in zip(step.explain()["formula"], library.explained_variance_ratio_, strict=True):
        assert f"explaining {share:.1%}" in formula


def test_pca_takes_a_missing_value_as_the_mean():
    table = correlated()
    step = Pca(components=2).fit(table)
    gap, mean = (step.transform(table[:1].assign(a=value)) for value in (np.nan, table["a"].mean()))
    assert_allclose(added(gap, table), added(mean, table))


def test_whitening_does_not_blow_up_an_axis_without_variance():
    table = correlated()[["a"]].assign(twice=lambda table: table["a"] * 2, flat=0.1)
    step = Pca(components=3, whiten=True).fit(table)
    assert not added(step.transform(table + 1), table)[:, 1:].any()
    assert np.abs(added(Zca(epsilon=0).fit(table).transform(table + 1), table)).max() < 10
    with pytest.raises(KilnError, match="at most 3"):
        Pca(components=4).fit(table)


def test_zca_is_the_inverse_root_of_the_covariance():
    table = correlated()
    expected = scale(table) @ np.linalg.inv(sqrtm(np.cov(scale(table).T)))
    assert_allclose(added(Zca(epsilon=0).fit_transform(table), table), expected, atol=1e-8)


def test_kmeans_matches_scikit_learn():
    table, blob = blobs()
    library = cluster.KMeans(3, random_state=0).fit(scale(table))
    expected = library.transform(scale(table))[:, np.argsort(library.cluster_centers_[:, 0])]
    assert_allclose(added(KMeans(clusters=3, output="distances").fit_transform(table), table), expected)
    assert_array_equal(added(KMeans(clusters=3, max_rows=100).fit_transform(table), table), np.eye(3)[blob])


def test_more_clusters_than_distinct_rows_leaves_some_empty():
    table = pd.DataFrame({"a": [0, 1] * 20})
    assert added(KMeans(clusters=4).fit_transform(table), table).sum(axis=0).tolist() == [20, 20, 0, 0]


def test_hinted_clusters_have_the_same_numbers_in_every_fold_and_for_new_rows():
    table, blob = blobs()
    step = KMeans(clusters=3, target_hint=1)
    assert_array_equal(added(step.fit_transform(table, blob.astype(str) + "th"), table), np.eye(3)[blob])
    assert_array_equal(added(step.transform(table), table), np.eye(3)[blob])


def test_the_hint_moves_the_border_towards_the_target():
    table = pd.DataFrame({"a": np.linspace(0, 1, 400)})
    y = table["a"] > 0.75
    plain, hinted = (KMeans(clusters=2, target_hint=hint).fit_transform(table, y) for hint in (0, 5))
    assert adjusted_rand_score(y, hinted["cluster_1"]) > adjusted_rand_score(y, plain["cluster_1"]) + 0.1


def test_the_thread_limit_lasts_until_the_last_step_leaves():
    blas, both_inside, first_left = ThreadpoolController().select(user_api="blas"), Barrier(2), Event()

    def fit(is_first):
        with one_thread():
            both_inside.wait(10)
            assert is_first or first_left.wait(10)
            limits = {library["num_threads"] for library in blas.info()}
        first_left.set()
        return limits

    with blas.limit(limits=2):
        before = blas.info()
        assert in_parallel(fit, [True, False], n_jobs=2) == [{1}, {1}]
        assert blas.info() == before
