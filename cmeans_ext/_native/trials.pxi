# Short runs of an engine from centres that a search makes up.

from libc.math cimport exp, isnan
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

from cmeans_ext._native.engine cimport Engine

import numpy as np

from cmeans_ext._native.loops import converge


cdef class Trials:
    """Runs with k centres or up to ``spare`` more. ``weights`` are the rows', and ``means`` the
    columns', for holes."""

    cdef Engine engine
    cdef int64_t k
    cdef const double[::1] weights, means
    cdef object max_iter
    cdef uint64_t random
    cdef bint settled  # the last run converged
    cdef list trail  # its J by iteration

    cdef double[:, ::1] trial  # the centres of the next run
    cdef int32_t[:, ::1] labels  # of each row's two nearest centres
    cdef double[:, ::1] squared
    cdef double[::1] mass, score, row, totals

    def __init__(self, Engine engine not None, k, spare, weights, means, max_iter, seed):
        self.engine, self.k, self.means = engine, k, means
        self.max_iter, self.random = max_iter, seed
        self.weights = np.ones(engine.n) if weights is None else weights
        self.trial, self.row = np.empty((k + spare, engine.d)), np.empty(engine.d)
        self.labels, self.squared = np.empty((engine.n, 2), np.int32), np.empty((engine.n, 2))
        self.mass, self.score = np.empty((2, k + spare))
        self.totals = np.empty(k * engine.width() + 1)

    cdef double uniform(self) noexcept nogil:
        self.random = self.random * 6364136223846793005ULL + 1442695040888963407ULL  # Knuth's
        return (self.random >> 11) / 9007199254740992.0

    cdef int64_t pick(self, int64_t count) noexcept nogil:
        return <int64_t>(self.uniform() * count)

    cdef double jitter(self, double noise) noexcept nogil:
        return exp(noise * (self.uniform() + self.uniform() - 1)) if noise else 1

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
