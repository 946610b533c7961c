"""The two public functions."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cmeans_ext._fit.fit import Fit, Hard
from cmeans_ext._fit.runs import Stop

if TYPE_CHECKING:
    from cmeans_ext._model import Result
    from cmeans_ext._types import Count, Data, Fuzzifier, Init, Seed


def kmeans(
    X: Data,
    n_clusters: int,
    *,
    tol: float = 0.0,
    init: Init = "k-means++",
    n_init: Count = "auto",
    search: str | None = "auto",
    max_iter: int | None = None,
    max_samples: int | None = None,
    sample_weight: Data = None,
    metric: str = "euclidean",
    scale: str | None = None,
    missing: str = "raise",
    random_state: Seed = None,
    n_threads: int | None = None,
    verbose: bool = False,
) -> Result:
    """Hard C-means (k-means): the centres that make J, the sum of squared distances, least.

    Parameters
    ----------
    X
        (rows, features): an array of any real type and layout, a memory map, a list, a pandas or
        polars frame, a SciPy sparse matrix, or a Dask array or frame. It is never changed.
    tol
        A run ends when no centre moves more than this times the rows' root mean squared distance
        from their mean. 0 means until no label changes.
    init
        "k-means++", "random" (distinct rows), "first" (the first distinct rows), "stratified" (a
        row from each of k consecutive blocks), an array of centres, or ``init(X, k, rng)``.
    n_init
        The number of starts, of which the lowest J wins. "auto" is ten, or fewer for large data.
    search
        How the best start is then improved: None, "breathing", or the slower and more thorough
        "genetic". "auto" is "breathing" after "k-means++" and None otherwise.
    max_iter
        A cap on the centre updates of one run. None means until converged.
    max_samples
        Fit on this many random rows. The labels and J still cover every row.
    sample_weight
        A weight for each row: 3 counts as three copies.
    metric
        "euclidean", or "cosine" for rows and centres of unit length. A row of zeros then has no
        direction: it is left out, and its label is -1.
    scale
        "zscore" or "minmax" by column, or "rows" to z-score each row. The model keeps it.
    missing
        "raise", or "partial" to leave NaN cells out of distances and means. A row with no value
        is left out, and its label is -1.
    random_state
        A seed, Generator or RandomState. One seed gives one result on any number of threads.
    n_threads
        None follows OMP_NUM_THREADS, threadpoolctl's limits and the CPUs available.
    verbose
        Show a progress bar on standard error.

    Examples
    --------
    >>> result = kmeans([[0], [1], [10], [11]], 2)
    >>> result.centers.ravel().tolist(), result.labels.tolist(), result.objective
    ([0.5, 10.5], [0, 0, 1, 1], 1.0)
    """
    stop = Stop(tol, max_iter)
    fit = Fit(X, n_clusters, Hard(), stop, init, n_init, search, max_samples, random_state)
    return fit.solve(X, sample_weight, (metric, scale, missing, n_threads), verbose)


def fcm(
    X: Data,
    n_clusters: int,
    *,
    m: Fuzzifier = "auto",
    tol: float = 1e-6,
    accelerate: bool = True,
    init: Init = "k-means++",
    n_init: Count = "auto",
    search: str | None = "auto",
    max_iter: int | None = None,
    max_samples: int | None = None,
    sample_weight: Data = None,
    metric: str = "euclidean",
    scale: str | None = None,
    missing: str = "raise",
    random_state: Seed = None,
    n_threads: int | None = None,
    verbose: bool = False,
) -> Result:
    """Fuzzy C-means: each row belongs to every cluster in part, and J is the sum of u^m D.

    With a search, the starts and the search are hard, and the fuzzy run begins at their best.
    The parameters that are not listed here are those of ``kmeans``.

    Parameters
    ----------
    m
        The fuzzifier, above 1. "auto" is exactly 2 where that keeps the centres apart, and
        otherwise about the largest m that does; ``Result.m_reason`` says which. A number is
        obeyed, with a warning if centres merge.
    accelerate
        Extrapolate the centres from the last few steps. False takes the textbook steps only.

    Examples
    --------
    >>> result = fcm([[0], [1], [10], [11]], 2)
    >>> result.m, result.memberships([[5.5]]).round(3).tolist()
    (2.0, [[0.5, 0.5]])
    """
    stop = Stop(tol, max_iter, bool(accelerate))
    fit = Fit(X, n_clusters, m, stop, init, n_init, search, max_samples, random_state)
    return fit.solve(X, sample_weight, (metric, scale, missing, n_threads), verbose)
