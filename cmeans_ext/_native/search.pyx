"""Leaving local optima of hard C-means: breathing, and a genetic algorithm.

Effort is counted in ``Engine.work``, never by the clock, so that a seed gives one result.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from cmeans_ext._native.engine cimport Engine

import numpy as np

# Parts of this module, since each extension of its own would add 55 kB to the wheel.
include "trials.pxi"
include "hartigan.pxi"

# Shares of J. A trial is iterated until a step gains less than ROUGH, and polished only if it is
# then within PROMISING of a place in the population. Solutions within SAME count as one.
cdef double ROUGH = 2e-4, PROMISING = 2e-3, SAME = 1e-9
cdef double FEW_FEATURES = 4

cdef enum:
    POPULATION = 10


cdef class Solution:
    """Polished centres, with the run that led to them."""

    cdef readonly object centers, history
    cdef readonly double objective
    cdef readonly bint converged
    cdef double signature

    def __lt__(self, Solution other):
        return self.objective < other.objective


cdef class Search(Polisher):
    """``population`` holds the best solutions, best first. If ``diverse`` is set, no two of them
    are mere variants of one another."""

    cdef public bint diverse
    cdef readonly list population
    cdef double[::1] rank, share
    cdef int64_t[::1] heir, state

    def __init__(
        self, Engine engine not None, int64_t k, weights, means, bint plain, max_iter, seed
    ):
        super().__init__(engine, k, deepest_breath(k), weights, means, max_iter, seed)
        self.plain, self.population = plain, []
        self.rank, self.share = np.empty((2, 2 * k))
        self.heir, self.state = np.empty((2, 2 * k), np.int64)

    cdef bint resembles(self, Solution new, Solution other) except -1:
        """Whether each new centre has one of the other's within a quarter of a cluster's radius."""
        cdef const double[:, ::1] left = new.centers, right = other.centers
        cdef double near = new.objective / np.sum(self.mass[:self.k]) / 16
        cdef int64_t a, b
        for a in range(self.k):
            for b in range(a, a + self.k):  # its twin is likely at about the same place
                if self.engine.between(&left[a, 0], &right[b % self.k, 0]) <= near:
                    break
            else:
                return False
        return True

    cdef bint judge(self, double objective, int64_t places) except -1:
        """Polish a trial that may earn one of the first ``places``. True if it is the best."""
        cdef Solution other, new
        if len(self.population) >= places:
            other = self.population[places - 1]
            if objective > other.objective * (1 + PROMISING):
                return False
        cdef double signature = self.weigh_clusters()
        for other in self.population:  # back at a known solution?
            if abs(signature - other.signature) <= SAME * signature and (
                0 <= objective * (1 + SAME) - other.objective <= ROUGH * objective
            ):
                return False
        new = Solution()
        new.objective = self.polish()
        for other in self.population:
            if abs(new.objective - other.objective) <= SAME * new.objective:
                return False
        new.centers, new.signature = self.engine.centers, self.weigh_clusters()
        if self.diverse:
            twins = [other for other in self.population if self.resembles(new, other)]
            if twins and twins[0] < new:
                return False
            self.population = [other for other in self.population if other not in twins]
        new.history, new.converged = self.trail, self.settled
        if len(self.population) >= 2 * POPULATION:
            del self.population[POPULATION:]
        self.population.append(new)
        self.population.sort()
        return self.population[0] is new

    def offer(self, centers, history, int64_t places=POPULATION):
        """Polish the end of a run, if it may earn one of the first ``places``."""
        self.load(centers)
        self.begin(self.k)
        self.trail += history[:len(history) - 1]  # polishing repeats the last step
        self.engine.assign()
        self.judge(self.engine.progress.objective, places)

    # Breathing

    cdef int breathe_in(self, int64_t depth, double noise) except -1:
        """Add a centre to each of the neediest clusters, by a row drawn by its share of their J.

        In many features a usual row is nearer to its centre than to any other row, and a centre on
        it would win no other. One that goes only a little way towards it takes half the cluster.
        """
        cdef int64_t k = self.k, d = self.engine.d, i, j, f, added = k
        cdef double reach = min(1, max(FEW_FEATURES / d, 1 / 64.0))
        self.begin(k)
        self.rank_rows()
        self.score[:k] = 0
        self.mass[:k] = 0
        for i in range(self.engine.n):
            self.score[self.labels[i, 0]] += self.weights[i] * self.squared[i, 0]
            self.mass[self.labels[i, 0]] += self.weights[i]
        self.mark_neediest(depth, noise, reach)
        for i in range(self.engine.n):
            j = self.labels[i, 0]
            if self.state[j] >= 0 and self.share[j] >= 0 and self.weights[i] > 0:
                self.state[j] = i
                self.share[j] -= self.weights[i] * self.squared[i, 0]
        for j in range(k):
            if (i := self.state[j]) < 0:
                continue
            self.seat(added, i)
            if reach < 1 and self.squared[i, 0] * self.mass[j] < 2 * self.score[j]:
                for f in range(d):
                    self.trial[added, f] += (1 - reach) * (self.trial[j, f] - self.trial[added, f])
            added += 1
        return self.begin(added)

    cdef void mark_neediest(self, int64_t depth, double noise, double reach) noexcept:
        """Set the ``state`` of so many clusters to 0, and draw a ``share`` of each one's ``score``.

        In many features most of J is noise that no split removes. Most clusters are then chosen by
        their J beyond what as many usual rows have.
        """
        cdef int64_t k = self.k, by_excess = 0, chosen, j
        cdef double loss = 0, mass = 0, usual = 0
        for j in range(k):
            loss, mass, self.state[j] = loss + self.score[j], mass + self.mass[j], -1
        if reach < 1:
            by_excess = <int64_t>(0.75 * depth + self.uniform())
        for chosen in range(depth):
            if chosen == depth - by_excess:
                usual = (1 - reach) * loss / mass
            if chosen == 0 or chosen == depth - by_excess:
                for j in range(k):
                    if self.state[j] < 0:
                        self.rank[j] = (usual * self.mass[j] - self.score[j]) * self.jitter(noise)
            j = least(&self.rank[0], k)
            self.rank[j], self.state[j], self.share[j] = INFINITY, 0, self.score[j] * self.uniform()

    cdef int breathe_out(self, double noise) except -1:
        """Drop the centres whose rows lose least by moving on, but none that such rows need."""
        cdef int64_t count = self.engine.count(), d = self.engine.d, i, j, kept = 0
        cdef int64_t spare = count - self.k
        cdef const double *centers = self.engine.center_values()
        self.rank_rows()
        for j in range(count):
            self.score[j], self.rank[j], self.heir[j], self.state[j] = 0, 0, j, KEPT
        for i in range(self.engine.n):
            j = self.labels[i, 0]
            self.score[j] += self.weights[i] * (self.squared[i, 1] - self.squared[i, 0])
            # Boyer and Moore's vote finds the neighbour that would take most of the rows.
            self.rank[j] += 1 if self.labels[i, 1] == self.heir[j] else -1
            if self.rank[j] < 0:
                self.heir[j], self.rank[j] = self.labels[i, 1], 1
        for j in range(count):
            self.rank[j] = self.score[j] * self.jitter(noise)
            if not self.rank[j] < LAST_RESORT:
                self.rank[j] = LAST_RESORT
        while spare:
            j = least(&self.rank[0], count)
            if self.rank[j] < LAST_RESORT and (
                self.state[j] == NEEDED or self.state[self.heir[j]] == DROPPED
            ):
                self.rank[j] = LAST_RESORT
                continue
            self.rank[j], self.state[j] = INFINITY, DROPPED
            if self.state[self.heir[j]] == KEPT:
                self.state[self.heir[j]] = NEEDED
            spare -= 1
        for j in range(count):
            if self.state[j] != DROPPED:
                memcpy(&self.trial[kept, 0], centers + j * d, d * sizeof(double))
                kept += 1
        return self.begin(kept)

    cdef bint goes_on(self, double limit) except -1:
        return self.engine.work < limit and self.k > 1 and self.population[0].objective > 0

    def breathe(self, double budget, int64_t patience, int64_t places=1):
        """Breathing k-means (Fritzke 2020), with random choices so that it outlasts a failure.

        Ends after ``patience`` breaths in a row without a gain, or when the work passes ``budget``.
        Large gains earn more, up to thrice that.
        """
        cdef int64_t depth = deepest_breath(self.k), failures = 0
        cdef double before, noise = 0, limit = self.engine.work + budget
        cdef double utmost = limit + 2 * budget
        while failures < patience and self.goes_on(limit):
            stuck = self.diverse and failures > 3  # a runner-up may be nearer to a better one
            self.load(self.tournament() if stuck else self.population[0].centers)
            self.breathe_in(depth, noise)
            self.descend(4 * ROUGH)
            self.breathe_out(noise / 3)
            before = self.population[0].objective
            if self.judge(self.descend(ROUGH), places):
                if self.population[0].objective < before * (1 - PROMISING):
                    limit = min(max(limit, self.engine.work + budget / 2), utmost)
                failures = 0
                continue
            failures += 1
            depth = depth * 2 // 3
            if depth == 0:
                depth, noise = deepest_breath(self.k), 2

    # The genetic algorithm

    cdef object tournament(self):
        cdef int64_t size = len(self.population)
        return self.population[min(self.pick(size), self.pick(size))].centers

    cdef int cross(self, const double[:, ::1] mother, const double[:, ::1] father) except -1:
        """One centre from each pair of a least-cost matching of the parents' centres."""
        cdef int64_t[::1] partner = match(self.engine, mother, father)
        cdef int64_t j
        self.load(mother)
        for j in range(self.k):
            if self.uniform() < 0.5:
                memcpy(&self.trial[partner[j], 0], &father[j, 0], self.engine.d * sizeof(double))
        return self.begin(self.k)

    cdef int mutate(self) except -1:
        """Move a random centre to a row drawn by its share of the J that the others leave."""
        cdef int64_t j = self.pick(self.k), i, last = self.engine.n - 1
        cdef double left = 0
        self.rank_rows()
        for i in range(last + 1):
            self.squared[i, 0] = self.weights[i] * self.squared[i, <int>(self.labels[i, 0] == j)]
            left += self.squared[i, 0]
        left *= self.uniform()
        i = 0
        while i < last and left >= self.squared[i, 0]:
            left -= self.squared[i, 0]
            i += 1
        self.seat(j, i)
        return self.begin(self.k)

    def evolve(self, double budget, int64_t patience):
        """A genetic algorithm after HG-means (Gribel and Vidal 2019), whose fitness is J.

        Half the children are mutated as in HG-means, and half take one breath.
        """
        cdef double limit = self.engine.work + budget, objective
        cdef int64_t failures = 0
        while failures < patience and self.goes_on(limit):
            self.cross(self.tournament(), self.tournament())
            if self.uniform() < 0.5:
                self.mutate()
            else:
                self.breathe_in(1 + self.pick(min(self.k, <int64_t>3)), 4)
                self.descend(8 * ROUGH)
                self.breathe_out(1)
            objective = self.descend(ROUGH)
            # A child that falls back to the best solution is strong evidence that none is better.
            failures += 6 if objective < self.population[0].objective * (1 + ROUGH / 2) else 1
            if self.judge(objective, POPULATION):
                failures = 0


cdef enum:
    KEPT, NEEDED, DROPPED

cdef double LAST_RESORT = 1e300


cdef int64_t deepest_breath(int64_t k) noexcept nogil:
    return max(min(k, <int64_t>5), k // 16)


cdef int64_t least(const double *values, int64_t count) noexcept nogil:
    cdef int64_t best = 0, j
    for j in range(1, count):
        if values[j] < values[best] or values[best] == INFINITY:
            best = j
    return best


cdef object match(Engine engine, const double[:, ::1] left, const double[:, ::1] right):
    """For each of ``right``, its partner in ``left`` under the least sum of squared distances.

    Shortest augmenting paths with potentials (the Hungarian method); costs are never stored.
    """
    cdef int64_t k = left.shape[0], row, column, nearest, j
    partners = np.full(k + 1, -1, np.int64)  # the last column holds the row being placed
    cdef int64_t[::1] partner = partners, came_from = np.empty(k, np.int64)
    cdef double[::1] row_price, column_price, reach, visited
    row_price, column_price, reach, visited = np.zeros((4, k + 1))
    cdef double step, cost
    for row in range(k):
        partner[k], column = row, k
        for j in range(k + 1):
            reach[j], visited[j] = INFINITY, False
        while partner[column] >= 0:
            visited[column], step, nearest = True, INFINITY, -1
            for j in range(k):
                if visited[j]:
                    continue
                cost = engine.between(&left[partner[column], 0], &right[j, 0])
                cost = min(cost, 1e300) - row_price[partner[column]] - column_price[j]
                if cost < reach[j]:
                    reach[j], came_from[j] = cost, column
                if reach[j] < step:
                    step, nearest = reach[j], j
            for j in range(k + 1):
                if visited[j]:
                    row_price[partner[j]] += step
                    column_price[j] -= step
                else:
                    reach[j] -= step
            column = nearest
        while column != k:
            partner[column] = partner[came_from[column]]
            column = came_from[column]
    engine.work += 2.0 * k * k * (engine.d + 10)
    return partners[:k]
