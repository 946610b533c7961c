"""The scikit-learn estimators."""

import inspect

import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from samples import blobs, column
from scipy.spatial.distance import pdist
from sklearn import cluster
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import cmeans_ext as cm

X = blobs(3000, 4, 5, spread=6)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["KMeans", "FuzzyCMeans"])
def test_the_checks_of_scikit_learn(name):
    excused = {
        f"check_sample_weight_equivalence_on_{kind}_data": "random draws see copies as more rows"
        for kind in ("dense", "sparse")
    }
    checks = check_estimator(getattr(cm, name)(), expected_failed_checks=excused, on_fail=None)
    assert len(checks) > 40
    assert {c["check_name"]: c["exception"] for c in checks if c["status"] == "failed"} == {}


@pytest.mark.parametrize(("name", "function"), [("KMeans", "kmeans"), ("FuzzyCMeans", "fcm")])
def test_the_keywords_are_those_of_the_function(name, function):
    keywords = set(inspect.signature(getattr(cm, function)).parameters) - {"X", "sample_weight"}
    parameters = getattr(cm, name)().get_params()
    assert set(parameters) == keywords
    assert parameters["n_clusters"] == 8


def test_attributes_and_methods_match_the_function(estimator, fit, m):
    weights = np.arange(3000) % 3
    model = estimator(5, tol=1e-9).fit(X, sample_weight=weights)
    result = fit(X, 5, tol=1e-9, sample_weight=weights)
    assert_allclose(model.cluster_centers_, result.centers)
    assert_array_equal(model.labels_, result.labels)
    assert_array_equal(model.predict(X), result.labels)
    assert_allclose(model.transform(X), result.distances(X))
    assert model.inertia_ == approx(result.objective)
    assert model.score(X, sample_weight=weights) == approx(-result.objective)
    assert model.score(X[:50]) == approx(-reference.objective(X[:50], result.centers, m))
    if m:
        assert model.m_ == m
        assert_allclose(model.predict_proba(X), result.memberships(X))


@pytest.mark.parametrize("tol", [1e-1, 1e-2, 1e-3, 1e-4])
def test_kmeans_reads_tol_as_scikit_learn_does(tol):
    rows = blobs(3000, 4, 5, spread=1)
    options = {"init": rows[:9], "n_init": 1, "tol": tol}
    ours, theirs = cm.KMeans(9, **options).fit(rows), cluster.KMeans(9, **options).fit(rows)
    assert ours.n_iter_ == theirs.n_iter_
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)


def test_in_a_pipeline(estimator):
    frame = pd.DataFrame(X, columns=list("abcd"))
    pipeline = make_pipeline(StandardScaler(), estimator(5)).set_output(transform="pandas")
    assert cm.scores.accuracy(np.arange(3000) % 5, pipeline.fit_predict(frame)) > 0.99
    assert list(pipeline.transform(frame).columns) == list(pipeline.get_feature_names_out())


@pytest.mark.filterwarnings("ignore::cmeans_ext.ClusterWarning")
def test_in_a_grid_search(estimator):
    grid = {"n_clusters": [2, 5, 9], "scale": [None, "zscore"]}
    search = GridSearchCV(
        estimator(), grid, scoring="adjusted_rand_score", cv=KFold(2), error_score="raise"
    )
    assert search.fit(X[:400], np.arange(400) % 5).best_params_["n_clusters"] == 5


@pytest.mark.parametrize("options", [{}, {"metric": "cosine"}, {"scale": "zscore"}], ids=str)
def test_a_stream_comes_close_to_the_whole_fit(estimator, options):
    model = estimator(5, **options)
    for batch in np.split(X, 15):
        model.partial_fit(batch)
    whole = estimator(5, **options).fit(X)
    assert cm.scores.accuracy(whole.labels_, model.predict(X)) > 0.99
    if "scale" not in options:
        assert -model.score(X) < 1.005 * whole.inertia_


def test_a_stream_of_separate_clusters_ends_at_their_exact_means():
    rng = np.random.default_rng(0)
    labels, weights = np.arange(3000) % 3, rng.random(3000)
    rows = rng.normal(size=(3000, 4)) + 50 * labels[:, None]
    model = cm.KMeans(3, random_state=0)
    for batch in np.split(np.arange(3000), 30):
        model.partial_fit(rows[batch], sample_weight=weights[batch])
    means = [np.average(rows, 0, weights * (labels == j)) for j in range(3)]
    assert_allclose(model.cluster_centers_, means, atol=1e-10)


def test_a_stream_outgrows_a_poor_start_sooner_than_plain_running_means():
    rows = np.random.default_rng(0).random((20_000, 1))
    model = cm.KMeans(4, random_state=0).partial_fit(rows[:100] / 4)
    counts = np.bincount(model.labels_)
    sums = counts * model.cluster_centers_[:, 0]
    for batch in np.split(rows, 100):
        model.partial_fit(batch)
        labels = abs(batch - sums / counts).argmin(axis=1)
        sums += np.bincount(labels, batch[:, 0], 4)
        counts += np.bincount(labels, minlength=4)
    best = np.arange(1, 8, 2) / 8
    assert np.all(abs(model.cluster_centers_[:, 0] - best) < 0.8 * abs(sums / counts - best))


@pytest.mark.parametrize("size", [32, 100])
def test_small_batches_get_an_m_that_keeps_the_centres_apart(size):
    rows = np.random.default_rng(0).permutation(np.tile(load_digits().data, (5, 1)))
    model = cm.FuzzyCMeans(10, random_state=0)
    for batch in np.array_split(rows, len(rows) // size):
        model.partial_fit(batch)
    hard = cm.kmeans(rows, 10, random_state=0).centers
    assert pdist(model.cluster_centers_).min() > 0.4 * pdist(hard).min()


def test_a_stream_never_renumbers(estimator):
    model = estimator(2).partial_fit([[0, 0], [0.1, 0], [1, 50], [1.1, 50]])
    low, high = model.predict([[0, 0], [1, 50]])
    model.partial_fit(np.tile([[9, 0], [-9, 50]], (50, 1)))
    assert model.cluster_centers_[low, 0] > model.cluster_centers_[high, 0]


def test_a_later_batch_may_be_one_row_and_a_bad_one_loses_nothing(estimator):
    model = estimator(2).partial_fit(column(0, 1, 100, 101))
    with pytest.raises(ValueError, match="row 1"):
        model.partial_fit(column(5, np.nan))
    assert_allclose(np.sort(model.partial_fit([[2]]).cluster_centers_[:, 0]), [1, 100.5], atol=1e-2)


def test_a_stream_goes_on_from_a_fit_and_a_fit_starts_anew(estimator):
    model = estimator(1).fit(column(0, 0, 0)).partial_fit([[4]])
    assert_allclose(model.cluster_centers_, [[1]])
    assert_allclose(model.fit([[7]]).partial_fit([[9]]).cluster_centers_, [[8]])


@pytest.mark.parametrize("weights", [None, np.ones(300)])
def test_a_stream_gives_a_sample_the_weight_of_all_its_rows(estimator, weights):
    model = estimator(1, max_samples=10).fit(np.zeros((300, 1)), sample_weight=weights)
    assert_allclose(model.partial_fit(np.ones((100, 1))).cluster_centers_, [[0.25]])


@pytest.mark.parametrize(
    ("options", "batch", "weights", "label"),
    [
        ({"metric": "cosine"}, [[0, 0, 0, 0]], None, -1),
        ({"missing": "partial"}, [[np.nan] * 4], None, -1),
        ({}, X[:1], [0], None),
    ],
)
def test_a_batch_in_which_nothing_counts_moves_nothing(estimator, options, batch, weights, label):
    model = estimator(5, **options).partial_fit(X)
    centers, first = model.cluster_centers_, model.labels_[0]
    model.partial_fit(batch, sample_weight=weights)
    assert_array_equal(model.cluster_centers_, centers)
    assert (model.labels_.tolist(), model.inertia_) == ([label or first], 0)


def test_a_stream_recovers_from_a_first_batch_of_one_point(estimator):
    with pytest.warns(cm.ClusterWarning, match="1 distinct row"):
        model = estimator(5).partial_fit(np.tile(X[0], (20, 1)))
    for batch in np.split(X, 10):
        model.partial_fit(batch)
    assert cm.scores.accuracy(np.arange(3000) % 5, model.predict(X)) > 0.99


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(5))
def test_idle_centres_wait_for_rows_that_are_new(estimator, dtype, seed):
    points = np.random.default_rng(seed).normal(size=(4, 5)).astype(dtype)
    with pytest.warns(cm.ClusterWarning, match="2 distinct rows") as caught:
        model = estimator(4).partial_fit(np.repeat(points[:2], 7, axis=0))
    assert caught[0].filename == __file__
    for count in (2, 2, 2, 3, 3, 4):
        model.partial_fit(np.repeat(points[:count], 7, axis=0))
    assert_allclose(model.cluster_centers_[model.predict(points)], points, atol=1e-5)


def test_a_stream_warns_once_if_its_m_merges_centres():
    rows = np.random.default_rng(0).normal(size=(2000, 20))
    model = cm.FuzzyCMeans(4, m=2, random_state=0).partial_fit(rows[:4])
    with pytest.warns(cm.ClusterWarning, match="merged since the first batch") as caught:
        [model.partial_fit(batch) for batch in np.split(rows, 40)]
    assert len(caught) == 1


def test_a_stream_fixes_m_at_its_first_batch(sonar):
    rows = StandardScaler().fit_transform(sonar[0])
    model = cm.FuzzyCMeans(2, random_state=0).partial_fit(rows)
    first = model.m_
    assert first < 2
    assert model.partial_fit(blobs(200, 60, 2)).m_ == first


def test_a_stream_refuses_centres_of_another_shape():
    X = np.random.default_rng(0).normal(size=(500, 3))
    model = cm.KMeans(2).fit(X)
    model.cluster_centers_ = X[:200]
    with pytest.raises(ValueError, match="no longer have the shape"):
        model.partial_fit(X)
