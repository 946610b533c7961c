"""Good hard centres for many k, each started from its neighbour's."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from cmeans_ext._fit import effort, starts
from cmeans_ext._fit.runs import Outcome, Stop, conclude, run
from cmeans_ext._fit.search import improve
from cmeans_ext._native.loops import converge
from cmeans_ext.scores._partition import gaps_among
from cmeans_ext.scores._sample import weights_of

if TYPE_CHECKING:
    from cmeans_ext._data.problem import Problem
    from cmeans_ext._model import Result
    from cmeans_ext._types import Floats, Indices

CANDIDATES = 12  # rows tried for each new centre
MANY_FEATURES = 32
ROUGH = 1e-4  # a trial ends once a step gains less than this share of J


def field_of(problem: Problem, k: int, rng: np.random.Generator) -> Problem:
    """The rows to try things on: all or, if there are many, a weighted sample of them."""
    size = max(8192, 128 * k)
    if problem.n > 2 * size:
        starts.greedy(problem, max(32, k), rng)
    return problem.sample(size, rng)


def settle(field: Problem, centers: Floats, least_gain: float = ROUGH) -> Outcome:
    """Hard C-means from these centres. The engine is left at the outcome."""
    engine = field.engine
    engine.m = 1
    engine.set_centers(np.ascontiguousarray(centers))
    converged, history = converge(engine, least_gain=least_gain)
    return Outcome(history[-1], engine.centers, history, converged)


def finish(problem: Problem, centers: Floats, m: float = 1) -> Result:
    """The result of running to convergence on every row."""
    stop = Stop(1e-6 if m > 1 else 0)
    problem.engine.set_centers(np.ascontiguousarray(centers))
    problem.engine.m = m
    return conclude(problem, run(problem, stop), stop, True)


class Sweep:
    """The best ``outcomes`` found so far on a field, by k."""

    def __init__(self, field: Problem, rng: np.random.Generator) -> None:
        self.field, self.rng = field, rng
        self.outcomes: dict[int, Outcome] = {}
        self.polished: set[int] = set()

    def cover(self, ks: list[int], most: int) -> None:
        """Climb through the ascending ``ks`` and a little past, to at most ``most``; come back.

        On the way up a cluster may be cut while two others still share a centre. By the top all
        have one, and on the way down the needless cuts are the first to go.
        """
        ks = [*ks, *range(ks[-1] + 1, min(ks[-1] + 2, most) + 1)]
        if ks[0] not in self.outcomes:
            self.seed(ks[0])
            self.polish(ks[0])
        for below, k in pairwise(ks):
            self._offer(self._grown(self.outcomes[below].centers, k))
            if self.field.d > MANY_FEATURES and k == below + 1:
                self._offer(self._halved(self.outcomes[below].centers))
        for above, k in pairwise(reversed(ks)):
            self._offer(self._shrunk(self.outcomes[above].centers, k))

    def seed(self, k: int, least_gain: float = ROUGH) -> None:
        starts.greedy(self.field, k, self.rng)
        self._offer(self.field.engine.centers, least_gain)

    def polish(self, k: int) -> None:
        """Search at this k as `kmeans` does."""
        self.polished.add(k)
        plan = effort.plan(self.field.n, self.field.engine.breadth, k, "breathing")._replace(
            patience=3
        )
        start = settle(self.field, self.outcomes[k].centers, 0)
        self.outcomes[k] = improve(self.field, [start], "breathing", plan, None, self.rng)

    def _offer(self, centers: Floats, least_gain: float = ROUGH) -> None:
        outcome, k = settle(self.field, centers, least_gain), len(centers)
        if k not in self.outcomes or outcome.objective < self.outcomes[k].objective * (1 - 1e-9):
            self.outcomes[k] = outcome

    def _grown(self, centers: Floats, k: int) -> Floats:
        """Go on as greedy k-means++ does: of a few far rows, add the one that lowers J most."""
        field, engine = self.field, self.field.engine
        weights = weights_of(field)
        engine.set_centers(centers)
        labels, squared = engine.nearest()
        squared = np.fmax(squared, 0)  # a blank row's is NaN
        while len(centers) < k:
            shares = np.cumsum(weights * squared)
            drawn = np.searchsorted(shares, self.rng.random(CANDIDATES) * shares[-1])
            rows = field.fill(engine.read(drawn))
            # With many features a lone row is far from every other, and would win none of them.
            rows[::2] += 0.7 * (centers[labels[drawn[::2]]] - rows[::2])
            engine.set_centers(rows)
            tried = np.fmin(np.square(engine.distances(), dtype=np.float64), squared[:, None])
            best = np.einsum("i,ij->j", weights, tried).argmin()
            centers, squared = np.vstack([centers, rows[best]]), tried[:, best]
        return centers

    def _halved(self, centers: Floats) -> Floats:
        """Cut the cluster with the most J through its centre, so both sides start with rows."""
        engine = self.field.engine
        engine.set_centers(centers)
        worst = engine.clusters()[1].argmax()
        members = np.flatnonzero(engine.labels() == worst)
        drawn = self.field.fill(engine.read(self.rng.choice(members, min(len(members), 8))))
        step = 0.01 * (drawn - centers[worst]).sum(axis=0)
        return np.vstack(
            [np.delete(centers, worst, 0), centers[worst] - step, centers[worst] + step]
        )

    def _shrunk(self, centers: Floats, k: int) -> Floats:
        """Merge the pairs that raise J least (Ward's rule)."""
        self.field.engine.set_centers(centers)
        sizes = self.field.engine.clusters()[0]
        sizes = sizes / sizes.sum() + 1e-100
        while len(centers) > k:
            gaps = gaps_among(centers)
            costs = gaps * gaps / (1 / sizes + 1 / sizes[:, None])
            np.fill_diagonal(costs, np.inf)
            pair = np.array(np.unravel_index(costs.argmin(), costs.shape))
            centers, sizes = merged(centers, sizes, pair[None])
        return centers


def merged(centers: Floats, sizes: Floats, pairs: Indices) -> tuple[Floats, Floats]:
    """Each of these pairs, which share no centre, replaced by its weighted mean."""
    centers, sizes, (kept, gone) = centers.copy(), sizes.copy(), pairs.T
    sizes[kept] += sizes[gone]
    centers[kept] += (sizes[gone] / sizes[kept])[:, None] * (centers[gone] - centers[kept])
    return np.delete(centers, gone, axis=0), np.delete(sizes, gone)
