"""Leaving local optima of hard C-means: Hartigan's moves, breathing, and a genetic algorithm.

Effort is counted in ``Engine.work``, never by the clock, so that a seed gives one result.
"""

from libc.math cimport INFINITY, exp, isnan, sqrt
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

from cmeans_ext._native.engine cimport Engine

import numpy as np

from cmeans_ext._native.loops import converge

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


cdef class Search:
    """A search on the rows of ``engine``. ``population`` holds the best solutions, best first.

    ``weights`` are the rows', and ``means`` the columns', for holes. ``plain`` says that the rows
    are dense, Euclidean and without holes. If ``diverse`` is set, no two
    solutions are mere variants of one another.
    """

    cdef Engine engine
    cdef int64_t k
    cdef const double[::1] weights, means
    cdef bint plain, settled
    cdef public bint diverse
    cdef object max_iter
    cdef uint64_t random
    cdef list trail
    cdef readonly list population

    cdef double[:, ::1] trial  # the centres of the next run: up to 2k
    cdef int32_t[:, ::1] labels  # of each row's two nearest centres
    cdef double[:, ::1] squared
    cdef double[::1] mass, score, rank, share, row, totals
    cdef int64_t[::1] heir, state

    def __init__(
        self, Engine engine not None, int64_t k, weights, means, bint plain, max_iter, seed
    ):
        self.engine, self.k, self.means, self.plain = engine, k, means, plain
        self.max_iter, self.random, self.population = max_iter, seed, []
        self.weights = np.ones(engine.n) if weights is None else weights
        self.trial, self.row = np.empty((k + deepest_breath(k), engine.d)), np.empty(engine.d)
        self.labels, self.squared = np.empty((engine.n, 2), np.int32), np.empty((engine.n, 2))
        self.mass, self.score, self.rank, self.share = np.empty((4, 2 * k))
        self.heir, self.state = np.empty((2, 2 * k), np.int64)
        self.totals = np.empty(k * engine.width() + 1)

    cdef double uniform(self) noexcept nogil:
        self.random = self.random * 6364136223846793005ULL + 1442695040888963407ULL  # Knuth's
        return (self.random >> 11) / 9007199254740992.0

    cdef int64_t pick(self, int64_t count) noexcept nogil:
        return <int64_t>(self.uniform() * count)

    cdef double jitter(self, double noise) noexcept nogil:
        return exp(noise * (self.uniform() + self.uniform() - 1)) if noise else 1

    # Trials

    cdef int load(self, const double[:, ::1] centers) except -1:
        memcpy(&self.trial[0, 0], &centers[0, 0], self.k * self.engine.d * sizeof(double))
        return 0

    cdef int begin(self, int64_t count) except -1:
        self.trail = []
        return self.engine.start(&self.trial[0, 0], count)

    cdef int rank_rows(self) except -1:
        with nogil:
            self.engine.find_two_nearest(&self.labels[0, 0], &self.squared[0, 0])
        return 0

    cdef int seat(self, int64_t j, int64_t i) except -1:
        """Put trial centre j on row i."""
        cdef int64_t f
        self.engine.read_row(i, &self.trial[j, 0])
        for f in range(self.engine.d):
            if isnan(self.trial[j, f]):
                self.trial[j, f] = self.means[f]
        return 0

    cdef double descend(self, double least_gain) except -1:
        self.settled, steps = converge(self.engine, 0, self.max_iter, False, least_gain)
        self.trail += steps
        return max(self.engine.progress.objective, 0.0)

    cdef double weigh_clusters(self) except -1:
        """Fill ``mass``, and return a number that tells this partition from others."""
        cdef int64_t width = self.engine.width(), j
        cdef double signature = 0
        self.engine.copy_totals(&self.totals[0])
        for j in range(self.k):
            self.mass[j] = self.totals[(j + 1) * width - 3]
            signature += self.mass[j] ** 1.5
        return signature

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

    # Hartigan

    cdef inline bint may_gain(self, int64_t i) noexcept nogil:
        """These distances are stale after the first move, so this test is a lenient one."""
        cdef double w = self.weights[i], own = self.mass[self.labels[i, 0]]
        return gains(w, own, self.squared[i, 0] * (own + w),
                     self.mass[self.labels[i, 1]], self.squared[i, 1] * own)

    cdef int64_t shift_rows(self) except -1:
        """Move each row whose change of cluster lowers J once both means have followed it."""
        cdef Engine engine = self.engine
        cdef int64_t d = engine.d, moves = 0, i, f
        cdef int32_t a, b
        cdef double w
        cdef double *mass = &self.mass[0]
        cdef double *row = &self.row[0]
        self.weigh_clusters()
        self.rank_rows()
        memcpy(&self.trial[0, 0], engine.center_values(), self.k * d * sizeof(double))
        with nogil:
            for i in range(engine.n):
                a, b, w = self.labels[i, 0], self.labels[i, 1], self.weights[i]
                if not self.may_gain(i):
                    continue
                engine.read_row(i, row)
                if not gains(w, mass[a], engine.between(row, &self.trial[a, 0]),
                             mass[b], engine.between(row, &self.trial[b, 0])):
                    continue
                mass[a] -= w
                mass[b] += w
                for f in range(d):
                    self.trial[a, f] -= w / mass[a] * (row[f] - self.trial[a, f])
                    self.trial[b, f] += w / mass[b] * (row[f] - self.trial[b, f])
                moves += 1
            if moves:
                engine.move(&self.trial[0, 0])
        return moves

    cdef int64_t shift_by_sums(self) except -1:
        """The same for sparse rows and for cosine, at a cost that follows a row's stored cells.

        J is a constant less the sum of the clusters' ``worth``, which needs only their sums.
        """
        cdef Engine engine = self.engine
        cdef int64_t d = engine.d, width = engine.width(), moves = 0, i, j, f, at, count
        cdef int32_t a, b
        cdef bint cosine = engine.cosine
        cdef double w, length, with_own, with_other, left, joined
        cdef double *mass = &self.mass[0]
        cdef double *norm = &self.score[0]  # of each cluster's sum, squared
        cdef double *row = &self.row[0]
        cdef double *sums = &self.totals[0]
        cdef int64_t[::1] columns = np.empty(d, np.int64)
        self.weigh_clusters()
        self.rank_rows()
        for j in range(self.k):
            norm[j] = 0
            for f in range(d):
                norm[j] += sums[j * width + f] * sums[j * width + f]
        with nogil:
            for i in range(engine.n):
                a, b, w = self.labels[i, 0], self.labels[i, 1], self.weights[i]
                if not (w > 0 and mass[a] > w * (1 + 1e-6)) or (  # lenient, as above
                    self.squared[i, 1] - self.squared[i, 0]
                    > 1.5 * w * (1 / sqrt(norm[a]) + 1 / sqrt(norm[b]))
                    if cosine else not self.may_gain(i)
                ):
                    continue
                count = engine.read_cells(i, &columns[0], row)
                length = with_own = with_other = 0
                for at in range(count):
                    length += row[at] * row[at]
                    with_own += row[at] * sums[a * width + columns[at]]
                    with_other += row[at] * sums[b * width + columns[at]]
                left = max(norm[a] + w * (w * length - 2 * with_own), 0.0)
                joined = max(norm[b] + w * (w * length + 2 * with_other), 0.0)
                if not worth(cosine, left, mass[a] - w) + worth(cosine, joined, mass[b] + w) > (
                    worth(cosine, norm[a], mass[a]) + worth(cosine, norm[b], mass[b])
                ) * (1 + 1e-13):
                    continue
                mass[a], mass[b], norm[a], norm[b] = mass[a] - w, mass[b] + w, left, joined
                for at in range(count):
                    sums[a * width + columns[at]] -= w * row[at]
                    sums[b * width + columns[at]] += w * row[at]
                moves += 1
            if moves:
                memcpy(&self.trial[0, 0], engine.center_values(), self.k * d * sizeof(double))
                for j in range(self.k):
                    for f in range(d if norm[j] > 0 else 0):
                        self.trial[j, f] = sums[j * width + f] / mass[j]
                engine.move(&self.trial[0, 0])
        return moves

    cdef double polish(self) except -1:
        """Converge, then alternate Hartigan's moves and convergence while that pays. Returns J."""
        cdef double objective = self.descend(0), before = INFINITY
        # On many rows, each round costs a full pass and the later ones gain next to nothing.
        cdef double least_gain = 1e-6 if self.engine.n * self.k < 1_000_000 else 5e-4
        while not self.engine.holes and self.k > 1 and objective < before * (1 - least_gain):
            before = objective
            if self.shift_rows() if self.plain else self.shift_by_sums():
                objective = self.descend(0)
        return objective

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
        """
        cdef int64_t depth = deepest_breath(self.k), failures = 0
        cdef double noise = 0, limit = self.engine.work + budget
        while failures < patience and self.goes_on(limit):
            stuck = self.diverse and failures > 3  # a runner-up may be nearer to a better one
            self.load(self.tournament() if stuck else self.population[0].centers)
            self.breathe_in(depth, noise)
            self.descend(4 * ROUGH)
            self.breathe_out(noise / 3)
            if self.judge(self.descend(ROUGH), places):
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


cdef inline bint gains(
    double weight, double own_mass, double own, double other_mass, double other
) noexcept nogil:
    return weight > 0 and own_mass > weight * (1 + 1e-6) and (
        other * (other_mass * (own_mass - weight))
        < own * (own_mass * (other_mass + weight)) * (1 - 1e-12)
    )


cdef inline double worth(bint cosine, double squared_sum, double mass) noexcept nogil:
    return sqrt(squared_sum) if cosine else squared_sum / mass if mass > 0 else 0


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
