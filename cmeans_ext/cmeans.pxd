# The C interface, for Cython. cmeans.h documents it.

from libc.stdint cimport int32_t, int64_t, uint64_t


cdef extern from "cmeans.h" nogil:
    ctypedef enum cmeans_status:
        CMEANS_MOVING
        CMEANS_OK
        CMEANS_ERROR_ARGUMENT
        CMEANS_ERROR_MEMORY
        CMEANS_ERROR_THREAD
        CMEANS_ERROR_KERNEL
        CMEANS_ERROR_NOT_FINITE
        CMEANS_ERROR_WEIGHTS
        CMEANS_ERROR_RANGE
        CMEANS_ERROR_NO_CENTERS
        CMEANS_ERROR_INTERRUPTED
        CMEANS_ERROR_BLANK

    ctypedef enum cmeans_type:
        CMEANS_FLOAT64
        CMEANS_FLOAT32
        CMEANS_FLOAT16
        CMEANS_UINT8
        CMEANS_INT8
        CMEANS_UINT16
        CMEANS_INT16
        CMEANS_UINT32
        CMEANS_INT32
        CMEANS_UINT64
        CMEANS_INT64

    ctypedef struct cmeans_rows:
        const void *data
        cmeans_type type
        int64_t n_rows, n_features, row_stride, column_stride
        const void *row_starts
        const void *columns
        cmeans_type index_type
        const double *weights
        const double *shift
        const double *scale
        int standardize, cosine, missing

    ctypedef struct cmeans_options:
        int n_threads
        const char *kernel
        int low_memory
        int (*interrupted)(void *context) noexcept nogil
        void *context

    ctypedef struct cmeans_progress:
        double objective, precision, shift, shifts
        int64_t changed, empty, passes, distances

    ctypedef struct cmeans_summary:
        const double *weight
        const double *mean
        const double *variance
        const double *least
        const double *most
        double radius
        int has_holes

    ctypedef struct cmeans_engine

    const char *cmeans_message(cmeans_status status)
    const char *cmeans_kernel(int rank)
    cmeans_rows cmeans_dense(const void *data, cmeans_type type, int64_t n_rows, int64_t n_features)
    cmeans_status cmeans_create(
        cmeans_engine **engine, const cmeans_rows *rows, const cmeans_options *options)
    void cmeans_destroy(cmeans_engine *engine)
    void cmeans_rest(cmeans_engine *engine)

    cmeans_status cmeans_seed(cmeans_engine *engine, int64_t k, uint64_t seed)
    cmeans_status cmeans_set_centers(cmeans_engine *engine, const double *centers, int64_t k)
    cmeans_status cmeans_set_fuzzifier(cmeans_engine *engine, double m)
    cmeans_status cmeans_step(cmeans_engine *engine, double tol)

    int64_t cmeans_n_centers(const cmeans_engine *engine)
    const double *cmeans_centers(const cmeans_engine *engine)
    cmeans_status cmeans_objective(cmeans_engine *engine, double *objective)
    cmeans_status cmeans_labels(cmeans_engine *engine, int32_t *labels)
    cmeans_status cmeans_appraise(cmeans_engine *engine, int32_t *labels, double *objective)
    cmeans_status cmeans_nearest(cmeans_engine *engine, int32_t *labels, double *squared)
    cmeans_status cmeans_distances(cmeans_engine *engine, void *table, cmeans_type type)
    cmeans_status cmeans_memberships(cmeans_engine *engine, void *table, cmeans_type type)

    const cmeans_progress *cmeans_get_progress(const cmeans_engine *engine)
    cmeans_status cmeans_assign(cmeans_engine *engine)
    cmeans_status cmeans_update(cmeans_engine *engine, const double *spare, int64_t n_spare)
    int cmeans_converged(const cmeans_engine *engine, double distance)
    cmeans_status cmeans_move_centers(cmeans_engine *engine, const double *centers)
    cmeans_status cmeans_renumber(cmeans_engine *engine, const int64_t *order)
    int64_t cmeans_totals_width(const cmeans_engine *engine)
    cmeans_status cmeans_get_totals(cmeans_engine *engine, double *totals)
    cmeans_status cmeans_set_totals(cmeans_engine *engine, const double *totals)

    cmeans_status cmeans_summarize(cmeans_engine *engine, cmeans_summary *summary)
    cmeans_status cmeans_read(
        cmeans_engine *engine, const int64_t *index, int64_t count, double *out)
    cmeans_status cmeans_read_cells(
        cmeans_engine *engine, int64_t row, int64_t *count, int64_t *columns, double *values)
    double cmeans_squared_distance(const cmeans_engine *engine, const double *a, const double *b)
    cmeans_status cmeans_two_nearest(cmeans_engine *engine, int32_t *labels, double *squared)
    cmeans_status cmeans_farthest(
        cmeans_engine *engine, int64_t *count, int64_t *index, double *squared)
    cmeans_status cmeans_sample(
        cmeans_engine *engine, uint64_t seed, int64_t *count, int64_t *index, double *weights)
