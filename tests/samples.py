"""Small made data, and the comparisons that the core's tests share."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal


def column(*values, dtype=float):
    """Rows of one feature."""
    return np.array(values, dtype=dtype).reshape(-1, 1)


def blobs(n, d, k, spread=3.0, seed=0, dtype=float):
    """Unit Gaussians about k means of deviation ``spread``; row i is from cluster i mod k."""
    rng = np.random.default_rng(seed)
    means = rng.normal(0, spread, (k, d))
    return (means[np.arange(n) % k] + rng.normal(size=(n, d))).astype(dtype)


def documents(n, words, topics, length=40):
    """TF-IDF of words drawn by Zipf's law, two in five by the topic's own ranking; the topics."""
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfTransformer

    rng, topic = np.random.default_rng(0), np.arange(n) % topics
    drawn = (words ** rng.random((n, length))).astype(int) - 1
    rankings = rng.permuted(np.tile(np.arange(words), (topics, 1)), axis=1)
    drawn = np.where(rng.random(drawn.shape) < 0.4, rankings[topic[:, None], drawn], drawn)
    cells = np.arange(n).repeat(length), drawn.ravel()
    counts = sparse.csr_matrix((np.ones(drawn.size), cells), (n, words))
    return TfidfTransformer().fit_transform(counts), topic


def assert_same_bits(a, b):
    assert_array_equal(a.centers, b.centers)
    assert_array_equal(a.labels, b.labels)
    assert (a.objective, a.n_iter, a.m) == (b.objective, b.n_iter, b.m)


def assert_same_fit(a, b, tolerance=1e-9):
    assert_array_equal(a.labels, b.labels)
    assert_allclose(a.centers, b.centers, rtol=tolerance, atol=tolerance)
    assert_allclose(a.objective, b.objective, rtol=tolerance)
