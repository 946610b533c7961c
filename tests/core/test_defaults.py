"""The right answer by default: searches, the fuzzifier, and fitting on a sample."""

import re
import warnings

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from samples import assert_same_bits, blobs, documents
from scipy.spatial.distance import pdist
from sklearn.datasets import load_digits

import cmeans_ext as cm
from cmeans_ext._data.problem import Problem
from cmeans_ext._fit import effort
from cmeans_ext._fit.stand_in import stand_in

GRID = 12.0 * np.indices((7, 7)).reshape(2, -1).T
ON_GRID = np.tile(GRID, (20, 1)) + np.random.default_rng(0).normal(size=(980, 2))


def finds(centers, means, within):
    return reference.squared_distances(means, centers).min(axis=1).max() < within**2


@pytest.mark.parametrize("search", ["breathing", "genetic"])
def test_a_search_repairs_a_bad_start(fit, m, search):
    options = {"init": "random", "n_init": 1}
    assert not finds(cm.kmeans(ON_GRID, 49, random_state=0, **options).centers, GRID, 1)
    result = fit(ON_GRID, 49, search=search, **options)
    assert finds(result.centers, GRID, 1)
    assert len(result.runs) == 1
    assert_array_equal(result.labels, result.predict(ON_GRID))
    assert result.objective == approx(reference.objective(ON_GRID, result.centers, m), rel=1e-10)
    assert_same_bits(result, fit(ON_GRID, 49, search=search, **options))


@pytest.mark.parametrize("search", ["breathing", "genetic"])
@pytest.mark.parametrize("k", [1, 2, 11, 12])
def test_a_search_never_loses_ground(search, k):
    X, weights = blobs(12, 3, 4), np.arange(1, 13)
    result = cm.kmeans(X, k, search=search, sample_weight=weights, random_state=0)
    assert result.objective <= min(run.objective for run in result.runs) * (1 + 1e-12) + 1e-20
    assert_allclose(reference.step(X, result.centers, weights=weights), result.centers)


def test_the_genetic_search_reaches_the_best_known_j(iris):
    for seed in range(3):
        result = cm.kmeans(iris[0], 10, search="genetic", random_state=seed)
        assert result.objective <= 25.8341 * 1.0005


def test_no_single_row_can_improve_a_searched_partition(sonar):
    X = sonar[0]
    result = cm.kmeans(X, 12, search="breathing", random_state=0)
    D, sizes = reference.squared_distances(X, result.centers), np.bincount(result.labels)
    own = np.eye(12, dtype=bool)[result.labels]
    leaving = D[own] * (sizes / np.maximum(sizes - 1, 1))[result.labels]
    joining = np.where(own, np.inf, D * sizes / (sizes + 1)).min(axis=1)
    assert (joining >= leaving * (1 - 1e-9)).all()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_no_row_of_text_gains_by_moving_to_its_runner_up(metric):
    X, _ = documents(300, 2000, 4)
    result = cm.kmeans(X, 6, metric=metric, random_state=0)
    rows, labels = X.toarray(), result.labels
    runner_up = reference.squared_distances(rows, result.centers).argsort(axis=1)[:, 1]
    sums, sizes = np.eye(6)[labels].T @ rows, np.bincount(labels)

    def worth(sums, sizes):  # J is a constant less the sum of these, or of their doubles
        squared = (sums**2).sum(axis=1)
        return np.sqrt(squared) if metric == "cosine" else squared / np.maximum(sizes, 1)

    a, b, now = labels, runner_up, worth(sums, sizes)
    moved = worth(sums[a] - rows, sizes[a] - 1) + worth(sums[b] + rows, sizes[b] + 1)
    assert (moved <= now[a] + now[b] + 1e-9).all()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_default_finds_every_topic_of_a_text(metric):
    X, topics = documents(2000, 5000, 10)
    for seed in range(4):
        labels = cm.kmeans(X, 10, metric=metric, random_state=seed).labels
        assert cm.scores.accuracy(topics, labels) > 0.97, seed


def test_the_default_parts_clusters_in_many_features():
    X = blobs(3000, 500, 60, spread=0.4)
    for seed in range(3):
        assert (
            cm.scores.accuracy(np.arange(3000) % 60, cm.kmeans(X, 60, random_state=seed).labels)
            == 1
        )


def test_the_default_finds_small_clusters_in_many_features():
    means = np.random.default_rng(0).normal(0, 3, (12, 30))
    X = np.repeat(means, [1000] * 3 + [25] * 9, axis=0)
    X += np.random.default_rng(1).normal(size=X.shape)
    for seed in range(5):
        assert finds(cm.kmeans(X, 12, random_state=seed).centers, means, 2), seed


@pytest.mark.parametrize("init", ["random", "first", "stratified"])
def test_only_kmeans_plus_plus_is_searched_by_default(init):
    options = {"init": init, "n_init": 2, "random_state": 0}
    assert_same_bits(
        cm.kmeans(ON_GRID, 49, **options), cm.kmeans(ON_GRID, 49, search=None, **options)
    )


@pytest.mark.parametrize("n", [2000, 200_000])
def test_the_default_finds_small_clusters_beside_large_ones(n):
    means = np.array([[0, 0], [9, 0], [4, 8], [60, 0], [75, 0], [60, 15], [75, 15], [90, 8]])
    sizes = [n // 3] * 3 + [n // 100] * 5
    X = np.repeat(means, sizes, axis=0) + np.random.default_rng(0).normal(size=(sum(sizes), 2))
    for seed in range(3):
        assert finds(cm.kmeans(X, 8, random_state=seed).centers, means, 1)


@pytest.mark.parametrize("scale", [None, "zscore"])
def test_a_search_of_many_rows_sees_their_true_weight_and_mean(scale):
    X, rng = blobs(60_000, 12, 9) + 100, np.random.default_rng(0)
    weights = rng.exponential(size=len(X))
    with Problem.open(X, 6, weights, scale=scale) as problem:
        field, _ = stand_in(problem, 6, effort.plan(*X.shape, 6, "breathing"), rng)
    assert field.n < len(X) / 10
    assert field.summary.weight == approx(problem.summary.weight, rel=1e-9)
    assert field.summary.mean == approx(problem.summary.mean, abs=1e-3)


def test_the_default_finds_every_cluster_of_a_grid():
    for seed in range(20):
        assert finds(cm.kmeans(ON_GRID, 49, random_state=seed).centers, GRID, 1), seed


@pytest.fixture(params=["sonar", "digits"])
def merging(request, sonar):
    """Rows and k on which m=2 merges centres, and the range in which a good m lies."""
    if request.param == "digits":
        return load_digits().data, 10, (1.15, 1.4)
    return (sonar[0] - sonar[0].mean(axis=0)) / sonar[0].std(axis=0), 2, (1.35, 1.64)


def kept_apart(X, result):
    hard = cm.kmeans(X, len(result.centers), random_state=0)
    return pdist(result.centers).min() > 0.25 * pdist(hard.centers).min()


@pytest.mark.filterwarnings("error")
def test_the_default_m_is_lowered_until_centres_stay_apart(merging):
    X, k, (low, high) = merging
    result = cm.fcm(X, k, random_state=0)
    assert low <= result.m < high
    assert kept_apart(X, result)
    assert result.m_reason
    assert result.objective == approx(reference.objective(X, result.centers, result.m), rel=1e-9)


def test_a_given_m_is_obeyed_and_the_warning_names_one_that_works(merging):
    X, k, _ = merging
    with pytest.warns(cm.ClusterWarning) as caught:
        assert cm.fcm(X, k, m=2, random_state=0).m == 2
    (advice,) = caught
    better = float(re.search(r"m ?= ?(1\.\d+)", str(advice.message))[1])
    with warnings.catch_warnings(action="error"):
        assert kept_apart(X, cm.fcm(X, k, m=better, random_state=0))


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_centres_that_merge_before_max_iter_are_noticed(init):
    X, options = load_digits().data, {"init": init, "accelerate": False, "random_state": 0}
    with pytest.warns(cm.ClusterWarning, match="merged"):
        assert not cm.fcm(X, 10, m=2, max_iter=8, **options).converged


@pytest.mark.parametrize("k", [1, 16])
def test_the_default_m_is_two_on_clear_clusters_in_many_features(k):
    assert cm.fcm(blobs(800, 32, 16, spread=10), k, random_state=0).m == 2


def test_max_samples_fits_a_sample_and_reports_on_every_row(fit, m):
    X = np.repeat(GRID[:5], 4000, axis=0) + np.random.default_rng(0).normal(size=(20_000, 2))
    result, whole = fit(X, 5, max_samples=500), fit(X, 5)
    assert_array_equal(result.labels, result.predict(X))
    assert result.objective == approx(reference.objective(X, result.centers, m), rel=1e-10)
    assert 1.0001 < result.objective / whole.objective < 1.05


@pytest.mark.parametrize("options", [{}, {"search": None, "n_init": 4}, {"scale": "zscore"}])
@pytest.mark.parametrize("seed", range(4))
def test_max_samples_keeps_what_is_best_on_every_row(seed, options):
    X = blobs(3000, 6, 8, spread=1.5)
    result = cm.kmeans(X, 8, max_samples=60, random_state=seed, **options)
    assert_array_equal(result.labels, result.predict(X))
    assert result.objective <= min(run.objective for run in result.runs)
    for run in result.runs:
        rows, centers = result.scaled(X), result.scaled(run.centers)
        assert run.objective == approx(reference.objective(rows, centers), rel=1e-12)


@pytest.mark.parametrize("size", [1e-250, 1, 1e120])
def test_max_samples_counts_a_far_row_that_it_did_not_draw(size):
    X = np.tile([[0], [size]], (5000, 1))
    X[1234] = 1e125 if size > 1 else 3
    result = cm.kmeans(X, 2, max_samples=10, random_state=0)
    assert result.objective == approx(reference.objective(X, result.centers), rel=1e-12)
    assert_array_equal(result.labels, result.predict(X))


def test_max_samples_refuses_a_fill_value_that_it_did_not_draw(fit):
    X = np.random.default_rng(0).normal(size=(5000, 4))
    X[77, 1] = 1e300
    with pytest.raises(ValueError, match="range in size"):
        fit(X, 3, max_samples=100, random_state=0)


def test_max_samples_beyond_the_rows_changes_nothing(fit):
    assert_same_bits(fit(ON_GRID, 49, max_samples=10**6), fit(ON_GRID, 49))


def test_max_samples_counts_each_weight_once(fit):
    X = np.tile([[0.0], [1.0]], (10_000, 1))
    result = fit(X, 1, sample_weight=np.tile([3, 1], 10_000), max_samples=4000)
    assert result.centers[0, 0] == approx(0.25, abs=0.03)
