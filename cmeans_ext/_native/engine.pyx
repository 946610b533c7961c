"""The C core's engine as a Python object. Everything here is in the engine's units."""

from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS, PyBUF_STRIDES, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer)
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport getenv
from libc.string cimport memcpy

from cmeans_ext cimport cmeans as c

import numpy as np

from cmeans_ext._native.summary import NothingCounts, OutOfRange, Summary

TYPES = {
    np.dtype(name): code for name, code in [
        ("f8", c.CMEANS_FLOAT64), ("f4", c.CMEANS_FLOAT32), ("f2", c.CMEANS_FLOAT16),
        ("?", c.CMEANS_UINT8), ("u1", c.CMEANS_UINT8), ("i1", c.CMEANS_INT8),
        ("u2", c.CMEANS_UINT16), ("i2", c.CMEANS_INT16), ("u4", c.CMEANS_UINT32),
        ("i4", c.CMEANS_INT32), ("u8", c.CMEANS_UINT64), ("i8", c.CMEANS_INT64),
    ]
}
cdef object empty = np.empty, ndarray = np.ndarray
cdef object FLOAT32 = np.dtype("f4"), FLOAT64 = np.dtype("f8")
cdef object INT32 = np.dtype("i4"), INT64 = np.dtype("i8")


def kernels():
    """The names of the vector kernels that this CPU runs, fastest first."""
    names = []
    while c.cmeans_kernel(len(names)):
        names.append(c.cmeans_kernel(len(names)).decode())
    return names


def kernel():
    """The kernel in use: the fastest, unless the variable CMEANS_KERNEL names another."""
    name = chosen_kernel().decode(errors="replace") if chosen_kernel() else kernels()[0]
    if name not in kernels():
        raise ValueError(f"CMEANS_KERNEL is {name!r}, but this CPU runs only {kernels()}")
    return name


cdef const char *chosen_kernel() noexcept:
    cdef const char *name = getenv("CMEANS_KERNEL")
    return name if name and name[0] else NULL


cdef void *address(object array) except? NULL:
    """Of a new, packed array that the caller keeps alive. Cheaper than a memoryview."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE)
    PyBuffer_Release(&view)
    return view.buf


cdef object copied(const double *values, object shape, int64_t count):
    array = empty(shape)
    memcpy(address(array), values, count * sizeof(double))
    return array


cdef int interrupted(void *context) noexcept with gil:
    cdef Engine engine = <Engine>context
    try:
        PyErr_CheckSignals()
        if engine.tick is not None:
            engine.tick()
    except BaseException as error:
        engine.interruption = error
        return 1
    return 0


cdef class Engine:
    """Rows, centres and the state of a run.

    ``values`` is an aligned 2-d array of one of TYPES, or a canonical CSR matrix. ``weights``,
    ``shift`` and ``scale`` are packed float64. ``tick``, if set, is called now and then during
    long work; ``explain`` returns the error to raise when a cell is not finite. ``work`` adds up
    a rough cost of the passes so far, in CPU cycles, from their shapes alone. A row costs as much
    as a dense one of ``breadth`` features.
    """

    def __init__(
        self, values, weights=None, shift=None, scale=None, bint standardize=False,
        bint cosine=False, bint missing=False, int n_threads=1, bint low_memory=False,
    ):
        if self.n_views:
            raise RuntimeError("an engine is set up once")
        self.n, self.d = values.shape
        self.fuzzifier, self.breadth, self.cosine, self.holes = 1, self.d, cosine, missing
        cdef c.cmeans_rows rows = c.cmeans_dense(NULL, TYPES[values.dtype], self.n, self.d)
        if isinstance(values, ndarray):
            rows.data = self.hold(values)
            if self.n > 1:
                rows.row_stride = self.views[0].strides[0]
            if self.d > 1:
                rows.column_stride = self.views[0].strides[1]
        else:
            rows.data = self.hold(values.data)
            rows.columns = self.hold(values.indices)
            rows.row_starts = self.hold(values.indptr)
            self.breadth = min(self.d, 8 * (values.nnz // max(self.n, 1) + 1))
            rows.index_type = TYPES[values.indptr.dtype]
        rows.weights = <const double *>self.hold(weights)
        rows.shift = <const double *>self.hold(shift)
        rows.scale = <const double *>self.hold(scale)
        rows.standardize, rows.cosine, rows.missing = standardize, cosine, missing
        short = rows.type == c.CMEANS_FLOAT32 or rows.type == c.CMEANS_FLOAT16
        self.table_dtype = FLOAT32 if short else FLOAT64

        cdef c.cmeans_options options
        options.n_threads, options.low_memory = n_threads, low_memory
        options.kernel = chosen_kernel()
        options.interrupted, options.context = interrupted, <void *>self
        self.check(c.cmeans_create(&self.core, &rows, &options))
        self.progress = c.cmeans_get_progress(self.core)

    def __dealloc__(self):
        c.cmeans_destroy(self.core)
        for i in range(self.n_views):
            PyBuffer_Release(&self.views[i])

    def rest(self):
        """End the threads now, even if a traceback keeps this object alive."""
        c.cmeans_rest(self.core)

    cdef const void *hold(self, object array) except? NULL:
        if array is None:
            return NULL
        PyObject_GetBuffer(array, &self.views[self.n_views], PyBUF_STRIDES)
        self.n_views += 1
        return self.views[self.n_views - 1].buf

    cdef int check(self, c.cmeans_status status) except -1 nogil:
        if status >= 0:
            return 0
        c.cmeans_rest(self.core)
        with gil:
            message = c.cmeans_message(status).decode()
            if status == c.CMEANS_ERROR_INTERRUPTED:
                try:
                    raise self.interruption
                finally:
                    self.interruption = None
            if status == c.CMEANS_ERROR_NOT_FINITE and self.explain is not None:
                raise self.explain()
            if status == c.CMEANS_ERROR_KERNEL:
                kernel()
            if status == c.CMEANS_ERROR_BLANK:
                raise NothingCounts(message)
            if status == c.CMEANS_ERROR_MEMORY:
                raise MemoryError(message)
            raise (RuntimeError if status == c.CMEANS_ERROR_THREAD else ValueError)(message)

    # The steps of the loops in the other modules, which do not link to the core themselves.

    cdef int64_t count(self) noexcept nogil:
        return c.cmeans_n_centers(self.core)

    cdef const double *center_values(self) noexcept nogil:
        return c.cmeans_centers(self.core)

    cdef double between(self, const double *a, const double *b) noexcept nogil:
        return c.cmeans_squared_distance(self.core, a, b)

    cdef int read_row(self, int64_t i, double *out) except -1 nogil:
        return self.check(c.cmeans_read(self.core, &i, 1, out))

    cdef int64_t read_cells(self, int64_t i, int64_t *columns, double *values) except -1 nogil:
        cdef int64_t count
        self.check(c.cmeans_read_cells(self.core, i, &count, columns, values))
        return count

    cdef int64_t width(self) noexcept nogil:
        return c.cmeans_totals_width(self.core)

    cdef int copy_totals(self, double *out) except -1 nogil:
        return self.check(c.cmeans_get_totals(self.core, out))

    cdef int find_two_nearest(self, int32_t *labels, double *squared) except -1 nogil:
        self.work += self.n * (self.count() * (self.breadth + 10) / 12.0 + self.breadth + 20)
        return self.check(c.cmeans_two_nearest(self.core, labels, squared))

    cdef int start(self, const double *centers, int64_t k) except -1 nogil:
        return self.check(c.cmeans_set_centers(self.core, centers, k))

    cdef int move(self, const double *centers) except -1 nogil:
        return self.check(c.cmeans_move_centers(self.core, centers))

    cdef int assign(self) except -1 nogil:
        cdef c.cmeans_progress before = self.progress[0]
        self.check(c.cmeans_assign(self.core))
        cdef double k = self.count(), distances = self.progress.distances - before.distances
        cdef double per_center = (4 if self.breadth == self.d else 24) * self.d + 100
        self.work += (
            distances * ((self.breadth + 4) / 16.0 + (self.breadth + 24) / k)
            + (self.progress.passes - before.passes) * (2.0 * self.n + k * per_center)
        )
        return 0

    cdef int update(self) except -1 nogil:
        return self.check(c.cmeans_update(self.core, NULL, 0))

    cdef bint converged(self, double distance) noexcept nogil:
        return c.cmeans_converged(self.core, distance)

    # Centres

    @property
    def k(self):
        return self.count()

    @property
    def centers(self):
        return copied(self.center_values(), (self.count(), self.d), self.count() * self.d)

    @property
    def m(self):
        """The fuzzifier; 1 for hard."""
        return self.fuzzifier

    @m.setter
    def m(self, double m):
        self.check(c.cmeans_set_fuzzifier(self.core, m))
        self.fuzzifier = m

    def seed(self, int64_t k, uint64_t seed):
        with nogil:
            self.check(c.cmeans_seed(self.core, k, seed))

    def set_centers(self, const double[:, ::1] centers not None):
        """Begin a run, with any number of centres."""
        if centers.shape[1] != self.d:
            raise ValueError(f"the centres have {centers.shape[1]} features, the rows {self.d}")
        self.start(&centers[0, 0], centers.shape[0])

    def move_centers(self, const double[:, ::1] centers not None):
        """Replace the centres within a run, keeping its bounds."""
        if centers.shape[0] != self.count() or centers.shape[1] != self.d:
            raise ValueError("moved centres must have the shape of the present ones")
        self.move(&centers[0, 0])

    def renumber(self, const int64_t[::1] order not None):
        if order.shape[0] != self.count():
            raise ValueError("the order must name each centre once")
        with nogil:
            self.check(c.cmeans_renumber(self.core, &order[0]))

    # Totals

    @property
    def share_computed(self):
        """Of all the row-to-centre distances of this run's passes."""
        return self.progress.distances / max(1.0, 1.0 * self.progress.passes * self.n * self.k)

    def totals(self):
        """A row of totals for each centre (see cmeans.h), flat, and then J."""
        totals = empty(self.count() * self.width() + 1)
        cdef double *out = <double *>address(totals)
        with nogil:
            self.assign()
            self.copy_totals(out)
        return totals

    def set_totals(self, const double[::1] totals not None):
        if totals.shape[0] != self.count() * self.width() + 1:
            raise ValueError("the totals do not fit these centres")
        self.check(c.cmeans_set_totals(self.core, &totals[0]))

    def clusters(self):
        """Each cluster's weight and, if it is hard, its share of J."""
        totals = self.totals()
        cells = totals[:len(totals) - 1].reshape(self.count(), -1)
        return cells[:, -3], cells[:, -2]

    def objective(self):
        cdef double objective
        with nogil:
            self.check(c.cmeans_objective(self.core, &objective))
        return objective

    def appraise(self, bint labelled=False):
        """J, and the labels if they are wanted, for centres from which no step will be taken."""
        labels = empty(self.n, INT32) if labelled else None
        cdef int32_t *out = <int32_t *>address(labels) if labelled else NULL
        cdef double objective
        with nogil:
            self.check(c.cmeans_appraise(self.core, out, &objective))
        return objective, labels

    # Rows

    def summary(self):
        cdef c.cmeans_summary facts
        cdef c.cmeans_status status
        with nogil:
            status = c.cmeans_summarize(self.core, &facts)
        if status != c.CMEANS_ERROR_RANGE:
            self.check(status)
        d = self.d
        least, most = copied(facts.least, d, d), copied(facts.most, d, d)
        if status == c.CMEANS_ERROR_RANGE:
            raise OutOfRange(max(most.max(), -least.min()))
        return Summary(
            copied(facts.weight, d, d), copied(facts.mean, d, d), copied(facts.variance, d, d),
            least, most, facts.radius, facts.has_holes != 0,
        )

    def read(self, const int64_t[::1] index not None):
        rows = empty((index.shape[0], self.d))
        cdef double *out = <double *>address(rows)
        if index.shape[0]:
            with nogil:
                self.check(c.cmeans_read(self.core, &index[0], index.shape[0], out))
        return rows

    def labels(self):
        labels = empty(self.n, INT32)
        cdef int32_t *out = <int32_t *>address(labels)
        with nogil:
            self.check(c.cmeans_labels(self.core, out))
        return labels

    def nearest(self):
        """The labels, and the squared distances to the rows' own centres."""
        labels, squared = empty(self.n, INT32), empty(self.n)
        cdef int32_t *first = <int32_t *>address(labels)
        cdef double *second = <double *>address(squared)
        with nogil:
            self.check(c.cmeans_nearest(self.core, first, second))
        return labels, squared

    def distances(self):
        return table(self, c.cmeans_distances)

    def memberships(self):
        return table(self, c.cmeans_memberships)

    def farthest(self, int64_t count):
        """The numbers of the rows farthest from their centres, and their squared distances."""
        index, squared = empty(count, INT64), empty(count)
        cdef int64_t *first = <int64_t *>address(index)
        cdef double *second = <double *>address(squared)
        with nogil:
            self.check(c.cmeans_farthest(self.core, &count, first, second))
        return index[:count], squared[:count]

    def sample(self, int64_t count, uint64_t seed):
        """The numbers and weights of at most ``count`` rows that stand for all."""
        index, weights = empty(count, INT64), empty(count)
        cdef int64_t *first = <int64_t *>address(index)
        cdef double *second = <double *>address(weights)
        with nogil:
            self.check(c.cmeans_sample(self.core, seed, &count, first, second))
        return index[:count], weights[:count]


cdef object table(
    Engine engine,
    c.cmeans_status (*fill)(c.cmeans_engine *, void *, c.cmeans_type) noexcept nogil,
):
    values = empty((engine.n, engine.count()), engine.table_dtype)
    cdef void *out = address(values)
    cdef c.cmeans_type code = TYPES[engine.table_dtype]
    with nogil:
        engine.check(fill(engine.core, out, code))
    return values


cdef class PooledEngine(Engine):
    """An engine whose totals come from elsewhere: from shards on other machines.

    A subclass gives ``pooled_totals()``, the sum of the shards' totals at the present centres and
    m, and ``pooled_farthest(count)``, the values of the farthest rows. Its own rows only fix the
    number of features and the options.
    """

    cdef int assign(self) except -1 nogil:
        with gil:
            self.set_totals(self.pooled_totals())
        return 0

    cdef int update(self) except -1 nogil:
        cdef double[:, ::1] spare
        cdef double none = 0
        if self.progress.empty == 0 or self.progress.objective == 0:
            return self.check(c.cmeans_update(self.core, &none, 0))
        with gil:
            spare = np.ascontiguousarray(self.pooled_farthest(self.progress.empty), FLOAT64)
            return self.check(c.cmeans_update(self.core, &spare[0, 0], spare.shape[0]))
