"""Where a run begins: every kind of ``init``."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from cmeans_ext._data import arguments, matrix
from cmeans_ext._native.summary import NothingCounts

if TYPE_CHECKING:
    from cmeans_ext._data.problem import Problem
    from cmeans_ext._types import Data, Floats, Indices, Init

    #: Gives the problem's engine k centres.
    Start = Callable[[Problem, int, np.random.Generator], None]

CELLS_PER_READ = 1 << 20


def choose(init: Init, X: Data) -> Start:
    if isinstance(init, str):
        return NAMED[arguments.one_of("init", init, tuple(NAMED))]

    def given(problem: Problem, k: int, rng: np.random.Generator) -> None:
        values = init(X, k, rng) if callable(init) else init
        if problem.columns is not None:
            values = matrix.select_columns(values, problem.columns)
        centers = matrix.as_centers("init", values, problem.space.cosine)
        if centers.shape != (k, problem.d):
            raise ValueError(
                f"init must have shape {(k, problem.d)} (n_clusters, features), not {centers.shape}"
            )
        problem.engine.set_centers(problem.space.to_engine(centers))

    return given


def greedy(problem: Problem, k: int, rng: np.random.Generator) -> None:
    problem.engine.seed(min(k, problem.n), arguments.draw_seed(rng))
    if k > problem.n:  # a sample of rows that nearly all weigh nothing
        _begin_at(problem, problem.engine.centers, k)


def count_scouts(k: int) -> int:
    """The seeds that show where rare, far rows lie, before k are sought. seed.c has as many."""
    return min(k, max(32, k // 8))


def scouted_sample(problem: Problem, k: int, size: int, rng: np.random.Generator) -> Problem:
    """``Problem.sample``, guided by a few seeds of its own."""
    if problem.n > 2 * size:
        scouts = count_scouts(k)
        plain = problem.sample(max(2048, 16 * scouts), rng)
        greedy(plain, scouts, rng)
        problem.engine.set_centers(plain.engine.centers)
    return problem.sample(size, rng)


def plain_sample(problem: Problem, k: int, size: int, rng: np.random.Generator) -> Problem:
    """Rows drawn by weight alone, and so the same ones however the rows are stored."""
    if problem.n <= 2 * size:
        return problem.sample(size, rng)
    drawn = _draw(problem, np.zeros(size), np.ones(size), rng)
    index, counts = np.unique(drawn, return_counts=True)
    with suppress(NothingCounts):
        if count_distinct(part := problem.subset(index, counts.astype(np.float64)), k) == k:
            return part
    return problem


def _random(problem: Problem, k: int, rng: np.random.Generator) -> None:
    draws = (_draw(problem, np.zeros(size), np.ones(size), rng) for size in (k + 2, 4 * k, 32 * k))
    _begin_at(problem, distinct_rows(problem, k, draws), k)


def _first(problem: Problem, k: int, rng: np.random.Generator) -> None:
    _begin_at(problem, distinct_rows(problem, k, ()), k)


def _stratified(problem: Problem, k: int, rng: np.random.Generator) -> None:
    edges = np.arange(k + 1) * problem.n // k / problem.n
    rows = problem.engine.read(_draw(problem, edges[:-1], edges[1:], rng))
    problem.engine.set_centers(problem.fill(rows))


NAMED: dict[str, Start] = {
    "k-means++": greedy,
    "random": _random,
    "first": _first,
    "stratified": _stratified,
}


def _begin_at(problem: Problem, rows: Floats, k: int) -> None:
    problem.engine.set_centers(rows if len(rows) == k else np.resize(rows, (k, problem.d)))


def _draw(problem: Problem, low: Floats, high: Floats, rng: np.random.Generator) -> Indices:
    """A row from each stretch, given as shares of the rows, in proportion to the weights."""
    first, end = (np.rint(share * problem.n).astype(np.int64) for share in (low, high))
    if problem.rows.weights is None:
        return np.asarray(first + rng.random(len(low)) * (end - first), np.int64)
    low, high = problem.rows.weight_before(np.concatenate([first, end])).reshape(2, -1)
    # A stretch that weighs nothing yields the next row that does, or the last one.
    return problem.rows.row_at_weight(low + rng.random(len(low)) * (high - low))


def _in_order(problem: Problem, k: int) -> Iterator[Indices]:
    start, size = 0, 2 * k
    while start < problem.n:
        yield np.arange(start, min(start + size, problem.n), dtype=np.int64)
        start, size = start + size, max(size, min(4 * size, CELLS_PER_READ // problem.d))


def distinct_rows(problem: Problem, k: int, preferred: Iterable[Indices]) -> Floats:
    """The first k distinct rows that count, or all there are: from ``preferred``, then in order."""
    found: dict[Any, None] = {}
    as_bytes = np.dtype((np.void, 8 * problem.d))
    for index in chain(preferred, _in_order(problem, k)):
        weights = problem.rows.weights_at(index)
        rows = problem.engine.read(index if weights is None else index[weights > 0])
        if problem.rows.holes or problem.space.cosine:
            rows = problem.fill(rows[~np.isnan(rows).all(axis=1)])
        found |= dict.fromkeys((rows + 0.0).view(as_bytes).ravel().tolist())  # -0.0 is 0.0
        if len(found) >= k:
            break
    return np.frombuffer(b"".join(list(found)[:k])).reshape(-1, problem.d)


def count_distinct(problem: Problem, k: int) -> int:
    """How many distinct rows there are, if fewer than k; otherwise k."""
    spread_out = np.arange(0, problem.n, max(1, problem.n // (2 * k)), dtype=np.int64)
    return len(distinct_rows(problem, k, [spread_out]))
