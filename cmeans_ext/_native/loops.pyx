"""Running an engine to convergence, and through a mini-batch; and how far apart centres end."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memcpy

from cmeans_ext._native.engine cimport Engine

import numpy as np

cdef enum:
    DEPTH = 7  # past steps that extrapolation draws on
    PLAIN_STEPS = 6  # before any guess: the first steps are long, and turn sharply
    STRETCH = 64  # iterations between visits to the history list


cdef class Stepper:
    """Takes textbook steps. A subclass may assign at a guess that lies beyond the update."""

    cdef double[::1] update, guess
    cdef int64_t size

    cdef int note_origin(self, Engine engine) except -1 nogil:
        return 0

    cdef bint propose(self, Engine engine) noexcept nogil:
        """Copy the engine's updated centres to ``update``; return true after filling ``guess``."""
        return False

    cdef bint retreat(self) noexcept nogil:
        """Return true after making a more timid guess."""
        return False

    cdef void forget(self) noexcept nogil:
        pass

    cdef int advance(self, Engine engine) except -1 nogil:
        """Assign at a guess (returning 1) or, if J rose there, at the update."""
        cdef double ceiling = engine.progress.objective * (1 + engine.progress.precision / 8)
        cdef int attempt
        if self.propose(engine):
            for attempt in range(2):
                engine.move(&self.guess[0])
                engine.assign()
                if engine.progress.objective <= ceiling and engine.progress.empty == 0:
                    return 1
                if attempt or not self.retreat():
                    break
            engine.move(&self.update[0])
            self.forget()
        return engine.assign()


cdef class Momentum(Stepper):
    """Nesterov's method. Hard centres creep one way for hundreds of steps; this lengthens them."""

    cdef int64_t steps, streak

    def __init__(self, Engine engine):
        self.size = engine.count() * engine.d
        self.update, self.guess = np.zeros((2, self.size))

    cdef bint propose(self, Engine engine) noexcept nogil:
        cdef const double *centers = engine.center_values()
        cdef double share = self.streak / (self.streak + 2.0)
        cdef bint moves = False
        cdef int64_t i
        for i in range(self.size):
            self.guess[i] = centers[i] + share * (centers[i] - self.update[i])
            self.update[i] = centers[i]
            moves |= self.guess[i] != centers[i]
        self.steps += 1
        self.streak += self.steps >= PLAIN_STEPS
        return moves and engine.progress.empty == 0

    cdef void forget(self) noexcept nogil:
        self.streak = 0


cdef class Extrapolation(Stepper):
    """L-BFGS on the fuzzy J.

    J's gradient at a centre is twice its weight times the way back from its update, so a pass gives
    it for nothing, and the textbook step is the method's first guess at the inverse Hessian.
    """

    cdef double[:, ::1] moves, turns  # of the centres and of the gradient, over past steps
    cdef double[::1] origin, weight, gradient, last_origin, last_gradient, totals
    cdef double[DEPTH] curvature
    cdef double stretch
    cdef int64_t steps, kept

    def __init__(self, Engine engine):
        self.size = engine.count() * engine.d
        self.moves, self.turns = np.empty((2, DEPTH, self.size))
        self.update, self.guess, self.origin, self.weight = np.empty((4, self.size))
        self.gradient, self.last_origin, self.last_gradient = np.empty((3, self.size))
        self.totals = np.empty(engine.count() * engine.width() + 1)

    cdef int note_origin(self, Engine engine) except -1 nogil:
        cdef int64_t d = engine.d, width = engine.width(), j, f
        memcpy(&self.origin[0], engine.center_values(), self.size * sizeof(double))
        cdef bint holes = width > d + 3
        engine.copy_totals(&self.totals[0])
        for j in range(engine.count()):
            for f in range(d):  # with holes, each cell has a weight of its own
                self.weight[j * d + f] = max(self.totals[j * width + d + f * holes], 1e-200)
        return 0

    cdef void forget(self) noexcept nogil:
        self.kept = 0

    cdef void record(self) noexcept nogil:
        cdef int64_t slot = self.kept % DEPTH, i
        cdef double *move = &self.moves[slot, 0]
        cdef double *turn = &self.turns[slot, 0]
        cdef double length = 0, bend = 0, lift
        for i in range(self.size):
            move[i] = self.origin[i] - self.last_origin[i]
            turn[i] = self.gradient[i] - self.last_gradient[i]
            length += move[i] * move[i] * self.weight[i]
        if not length > 0:
            return
        self.curvature[slot] = product(move, turn, self.size)
        if self.curvature[slot] <= 0:  # leaving a saddle: pretend to a slight curvature, and go far
            lift = 0.01 - self.curvature[slot] / length
            add_product(turn, lift, move, &self.weight[0], self.size)
            self.curvature[slot] = 0.01 * length
        for i in range(self.size):
            bend += turn[i] * (turn[i] / self.weight[i])
        self.stretch = self.curvature[slot] / bend
        self.kept += 1

    cdef bint propose(self, Engine engine) noexcept nogil:
        cdef int64_t size = self.size, age, slot, i
        cdef double[DEPTH] share
        cdef double *step = &self.guess[0]
        memcpy(&self.update[0], engine.center_values(), size * sizeof(double))
        for i in range(size):
            step[i] = self.gradient[i] = self.weight[i] * (self.origin[i] - self.update[i])
        self.steps += 1
        if self.steps > PLAIN_STEPS // 2:
            self.record()
        memcpy(&self.last_origin[0], &self.origin[0], size * sizeof(double))
        memcpy(&self.last_gradient[0], &self.gradient[0], size * sizeof(double))
        if self.kept == 0:
            return False
        for age in range(min(self.kept, <int64_t>DEPTH)):
            slot = (self.kept - 1 - age) % DEPTH
            share[slot] = product(&self.moves[slot, 0], step, size) / self.curvature[slot]
            add_product(step, -share[slot], &self.turns[slot, 0], NULL, size)
        for i in range(size):
            step[i] *= self.stretch / self.weight[i]
        for age in reversed(range(min(self.kept, <int64_t>DEPTH))):
            slot = (self.kept - 1 - age) % DEPTH
            share[slot] -= product(&self.turns[slot, 0], step, size) / self.curvature[slot]
            add_product(step, share[slot], &self.moves[slot, 0], NULL, size)
        if not product(step, step, size) < INFINITY:
            self.forget()
            return False
        for i in range(size):
            self.guess[i] = self.origin[i] - step[i]
        return True

    cdef bint retreat(self) noexcept nogil:
        cdef int64_t i
        for i in range(self.size):
            self.guess[i] = self.origin[i] + (self.guess[i] - self.origin[i]) / 4
        return True


cdef double product(const double *a, const double *b, int64_t size) noexcept nogil:
    cdef double even = 0, odd = 0
    cdef int64_t i
    for i in range(1, size, 2):
        even += a[i - 1] * b[i - 1]
        odd += a[i] * b[i]
    return even + odd + (a[size - 1] * b[size - 1] if size % 2 else 0)


cdef void add_product(
    double *out, double factor, const double *a, const double *b, int64_t size
) noexcept nogil:
    """out += factor * a, times b if there is one."""
    cdef int64_t i
    for i in range(size):
        out[i] += factor * a[i] * (b[i] if b else 1)


def converge(
    Engine engine not None, double distance=0, max_iter=None, bint accelerate=False,
    double least_gain=0, double least_shifts=0,
):
    """Iterate until the run is over. Returns whether it converged, and J after each update.

    ``distance`` is the tolerance in the engine's units. A step that lowers J by less than the share
    ``least_gain``, or whose squared moves sum to less than ``least_shifts``, also ends the run.
    The last J of a fuzzy run may be that of the step before, since the caller will want it afresh
    in float64 anyway.
    """
    cdef int64_t left = INT64_MAX if max_iter is None else min(max_iter, INT64_MAX), done, i
    cdef double[STRETCH] objectives
    cdef double before
    cdef bint converged = False, guessed, fuzzy = engine.fuzzifier > 1
    cdef Stepper stepper = TEXTBOOK
    if accelerate:
        stepper = (Extrapolation if fuzzy else Momentum)(engine)
    history = []
    with nogil:
        engine.assign()
    while left and not converged:
        done = 0
        with nogil:
            while left and not converged and done < STRETCH:
                left -= 1
                before = engine.progress.objective
                stepper.note_origin(engine)
                engine.update()
                guessed = False
                if left and not engine.converged(distance):
                    guessed = stepper.advance(engine)
                elif not fuzzy:
                    engine.assign()
                objectives[done] = engine.progress.objective
                # A hard run has converged only at the means of its clusters, never at a guess.
                converged = (fuzzy or not guessed) and engine.converged(distance) or (
                    engine.progress.empty == 0 and (
                        engine.progress.shifts < least_shifts
                        or least_gain > 0 and before - objectives[done] < least_gain * before
                    )
                )
                done += 1
        for i in range(done):
            history.append(objectives[i])
    return converged, history


cdef Stepper TEXTBOOK = Stepper()


def apart(Engine engine not None, const double[:, ::1] centers, const double[:, ::1] before=None):
    """The least distance between two centres, or its least ratio to the same pair's ``before``."""
    cdef double least = INFINITY, squared, earlier = 1
    cdef int64_t a, b
    for a in range(centers.shape[0]):
        PyErr_CheckSignals()
        with nogil:
            for b in range(a):
                if before is not None:
                    earlier = engine.between(&before[a, 0], &before[b, 0])
                squared = engine.between(&centers[a, 0], &centers[b, 0])
                if squared < least * earlier:
                    least = squared / earlier
    return sqrt(least)


def cell_weights(Engine engine not None, totals):
    """The weight behind each centre, as a column; with holes, that behind each of its cells."""
    cells = totals[:len(totals) - 1].reshape(engine.count(), -1)
    return cells[:, engine.d:max(engine.d + 1, cells.shape[1] - 3)].copy()


cdef inline void pull(
    double *center, const double *sums, int64_t count, double weight, double mass
) noexcept nogil:
    cdef int64_t f
    if weight:
        for f in range(count):
            center[f] += (sums[f] - weight * center[f]) / mass


def absorb(Engine engine not None, masses):
    """One mini-batch: each centre becomes the mean of its rows here and of itself, at its mass.

    ``masses`` are like ``cell_weights``. Returns those of this batch.
    """
    cdef int64_t d = engine.d, j, f
    totals = engine.totals()
    weights = cell_weights(engine, totals)
    cdef const double[::1] sums = totals
    cdef const double[:, ::1] weight = weights, mass = masses + weights
    cdef double[:, ::1] centers = engine.centers
    cdef const double *cells
    for j in range(engine.count()):
        cells = &sums[j * engine.width()]
        if mass.shape[1] == 1:
            pull(&centers[j, 0], cells, d, weight[j, 0], mass[j, 0])
            continue
        for f in range(d):
            pull(&centers[j, f], cells + f, 1, weight[j, min(f, weight.shape[1] - 1)], mass[j, f])
    engine.move(&centers[0, 0])
    return weights
