from libc.stdint cimport int32_t, int64_t

from cmeans_ext.cmeans cimport cmeans_engine, cmeans_progress, cmeans_status


cdef class Engine:
    cdef cmeans_engine *core
    cdef const cmeans_progress *progress
    cdef Py_buffer[6] views
    cdef int n_views
    cdef object interruption
    cdef double fuzzifier
    cdef readonly int64_t n, d, breadth
    cdef bint cosine, holes
    cdef readonly object table_dtype
    cdef public object tick, explain
    cdef public double work

    cdef const void *hold(self, object array) except? NULL
    cdef int check(self, cmeans_status status) except -1 nogil
    cdef int64_t count(self) noexcept nogil
    cdef const double *center_values(self) noexcept nogil
    cdef double between(self, const double *a, const double *b) noexcept nogil
    cdef int read_row(self, int64_t i, double *out) except -1 nogil
    cdef int64_t read_cells(self, int64_t i, int64_t *columns, double *values) except -1 nogil
    cdef int64_t width(self) noexcept nogil
    cdef int copy_totals(self, double *out) except -1 nogil
    cdef int find_two_nearest(self, int32_t *labels, double *squared) except -1 nogil
    cdef int start(self, const double *centers, int64_t k) except -1 nogil
    cdef int move(self, const double *centers) except -1 nogil
    cdef int assign(self) except -1 nogil
    cdef int update(self) except -1 nogil
    cdef bint converged(self, double distance) noexcept nogil
