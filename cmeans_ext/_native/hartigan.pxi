# Hartigan's moves: one row changes cluster if that lowers J once both means have followed it.

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from cmeans_ext._native.engine cimport Engine

import numpy as np


cdef class Polisher(Trials):
    cdef bint plain  # the rows are dense, Euclidean and without holes

    cdef inline bint may_gain(self, int64_t i) noexcept nogil:
        """These distances are stale after the first move, so this test is a lenient one."""
        cdef double w = self.weights[i], own = self.mass[self.labels[i, 0]]
        return gains(w, own, self.squared[i, 0] * (own + w),
                     self.mass[self.labels[i, 1]], self.squared[i, 1] * own)

    cdef int64_t shift_rows(self) except -1:
        """Offer each plain row its runner-up. Returns how many moved."""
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


cdef inline bint gains(
    double weight, double own_mass, double own, double other_mass, double other
) noexcept nogil:
    return weight > 0 and own_mass > weight * (1 + 1e-6) and (
        other * (other_mass * (own_mass - weight))
        < own * (own_mass * (other_mass + weight)) * (1 - 1e-12)
    )


cdef inline double worth(bint cosine, double squared_sum, double mass) noexcept nogil:
    return sqrt(squared_sum) if cosine else squared_sum / mass if mass > 0 else 0
