/* cmeans: hard C-means (k-means) and fuzzy C-means. This header is the whole interface.
 *
 *     cmeans_rows rows = cmeans_dense(data, CMEANS_FLOAT32, n_rows, n_features);
 *     cmeans_engine *engine;
 *     cmeans_create(&engine, &rows, NULL);
 *     cmeans_seed(engine, k, 0);
 *     while (cmeans_step(engine, 0.0) == CMEANS_MOVING) {}
 *     cmeans_labels(engine, labels);
 *     cmeans_destroy(engine);
 *
 * The caller owns every buffer. The rows are never written, and must outlive the engine. Output
 * tables are packed by row. Use an engine from one thread at a time; engines share
 * nothing. After an error an engine can be destroyed, or given centres again.
 * No result depends on the number of threads.
 */
#ifndef CMEANS_H
#define CMEANS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Status ---- */

typedef enum cmeans_status {
    CMEANS_MOVING = 1, /* from cmeans_step: not converged yet */
    CMEANS_OK = 0,
    CMEANS_ERROR_ARGUMENT = -1,
    CMEANS_ERROR_MEMORY = -2,
    CMEANS_ERROR_THREAD = -3,
    CMEANS_ERROR_KERNEL = -4,
    CMEANS_ERROR_NOT_FINITE = -5,
    CMEANS_ERROR_WEIGHTS = -6,
    CMEANS_ERROR_RANGE = -7,
    CMEANS_ERROR_NO_CENTERS = -8,
    CMEANS_ERROR_INTERRUPTED = -9,
    CMEANS_ERROR_BLANK = -10
} cmeans_status;

/* A sentence that names the cause. Never NULL. */
const char *cmeans_message(cmeans_status status);

/* ---- Rows ---- */

typedef enum cmeans_type {
    CMEANS_FLOAT64, CMEANS_FLOAT32, CMEANS_FLOAT16,
    CMEANS_UINT8, CMEANS_INT8, CMEANS_UINT16, CMEANS_INT16,
    CMEANS_UINT32, CMEANS_INT32, CMEANS_UINT64, CMEANS_INT64
} cmeans_type;

/* Where the rows are, and how to read them. Start from cmeans_dense, then set what differs.
 * Centres, distances and J are in the units that `shift`, `scale` and the flags leave. */
typedef struct cmeans_rows {
    const void *data; /* aligned for its type, as the strides must be */
    cmeans_type type;
    int64_t n_rows, n_features;
    int64_t row_stride, column_stride; /* in bytes; may be negative */

    /* Compressed sparse rows, if `row_starts` is set: `data` is then the packed float32 or float64
     * values, and no row names a column twice. Sparse rows take `cosine` and no other option. */
    const void *row_starts, *columns;
    cmeans_type index_type; /* of both: CMEANS_INT32 or CMEANS_INT64 */

    const double *weights;       /* one for each row, not negative; NULL for all 1 */
    const double *shift, *scale; /* both or neither: a cell is read as (x - shift) / scale */
    int standardize;             /* then give each row mean 0 and variance 1 */
    int cosine;                  /* then give each row, and each centre, length 1 */
    int missing;                 /* NaN cells are left out of distances and means */
    /* A row with no value (`missing`) or no length (`cosine`) is blank: it weighs nothing, its
     * label is -1, and its distances and memberships are NaN. */
} cmeans_rows;

/* Packed rows, one after the other. */
cmeans_rows cmeans_dense(const void *data, cmeans_type type, int64_t n_rows, int64_t n_features);

/* ---- The engine ---- */

typedef struct cmeans_engine cmeans_engine;

/* All zero is the default. */
typedef struct cmeans_options {
    int n_threads;      /* at most this many; 0 for one on each available CPU */
    const char *kernel; /* a name from cmeans_kernel; NULL for the fastest */
    int low_memory;     /* keep no compact copy of the rows: at most 32 bytes of state a row */
    /* Called on the caller's thread about 20 times a second during long work. If it returns
     * nonzero, the work ends with CMEANS_ERROR_INTERRUPTED. */
    int (*interrupted)(void *context);
    void *context;
} cmeans_options;

/* The name of the rank-th fastest vector kernel that this CPU runs; NULL past the last. */
const char *cmeans_kernel(int rank);

/* `options` may be NULL. On failure *engine is NULL. Neither struct need outlive the call. */
cmeans_status cmeans_create(cmeans_engine **engine, const cmeans_rows *rows,
                            const cmeans_options *options);
void cmeans_destroy(cmeans_engine *engine);

/* Ends the engine's threads, as before a fork. They start again when there is work for them. */
void cmeans_rest(cmeans_engine *engine);

/* ---- Fitting ---- */

/* Start from k rows picked by greedy k-means++. When there are many more rows than centres, it
 * picks among a sample (see cmeans_sample) in which rare, far rows are sure of a place. */
cmeans_status cmeans_seed(cmeans_engine *engine, int64_t k, uint64_t seed);

/* Start from k given centres (k x n_features). This is all that the queries below need. */
cmeans_status cmeans_set_centers(cmeans_engine *engine, const double *centers, int64_t k);

/* m > 1 makes the engine fuzzy; m = 1, the default, makes it hard. The centres stay. */
cmeans_status cmeans_set_fuzzifier(cmeans_engine *engine, double m);

/* One iteration. Returns CMEANS_MOVING, an error, or CMEANS_OK once the run has converged: no
 * centre moved more than `tol` times the rows' root mean squared distance from their mean, no
 * label changed (hard), or only rounding still moves the centres. */
cmeans_status cmeans_step(cmeans_engine *engine, double tol);

/* ---- Queries, all about the present centres ---- */

int64_t cmeans_n_centers(const cmeans_engine *engine);

/* k x n_features, valid until the centres next change. */
const double *cmeans_centers(const cmeans_engine *engine);

/* J, in double precision whatever the rows' type. */
cmeans_status cmeans_objective(cmeans_engine *engine, double *objective);

/* Each row's nearest centre by float64 differences; a tie goes to the lowest index. */
cmeans_status cmeans_labels(cmeans_engine *engine, int32_t *labels);

/* The labels, and each row's squared distance to its own centre. */
cmeans_status cmeans_nearest(cmeans_engine *engine, int32_t *labels, double *squared);

/* J and, unless `labels` is NULL, the labels, in one pass that keeps nothing for later steps. For
 * centres that will not move, this is quicker and needs less memory than cmeans_objective. */
cmeans_status cmeans_appraise(cmeans_engine *engine, int32_t *labels, double *objective);

/* Tables of n_rows x k, of CMEANS_FLOAT32 or CMEANS_FLOAT64. Distances are not squared.
 * Memberships sum to 1 in each row, and are one-hot in a hard engine. */
cmeans_status cmeans_distances(cmeans_engine *engine, void *table, cmeans_type type);
cmeans_status cmeans_memberships(cmeans_engine *engine, void *table, cmeans_type type);

/* ---- The parts of a step, for loops of one's own ---- */

typedef struct cmeans_progress {
    double objective;  /* J at the last cmeans_assign, as a running total */
    double precision;  /* the relative rounding of that J */
    double shift;      /* the longest move of a centre in the last cmeans_update */
    double shifts;     /* the sum of the squares of all those moves */
    int64_t changed;   /* rows whose label the last cmeans_assign changed */
    int64_t empty;     /* centres that it left without rows */
    int64_t passes;    /* calls of cmeans_assign that did work, since the start */
    int64_t distances; /* row-to-centre distances that those passes computed */
} cmeans_progress;

/* Valid for the engine's life. */
const cmeans_progress *cmeans_get_progress(const cmeans_engine *engine);

/* The pass over the rows: assign or weigh them, and total them by centre. */
cmeans_status cmeans_assign(cmeans_engine *engine);

/* Move each centre to the mean of its totals. Centres without rows move to the `n_spare` rows of
 * `spare` or, if that is NULL, to the rows that cmeans_farthest gives. */
cmeans_status cmeans_update(cmeans_engine *engine, const double *spare, int64_t n_spare);

/* After an update and an assign: whether the run is over. `distance` is tol in the rows' units. */
int cmeans_converged(const cmeans_engine *engine, double distance);

/* Replace the centres within a run. Unlike cmeans_set_centers this keeps the pruning bounds. */
cmeans_status cmeans_move_centers(cmeans_engine *engine, const double *centers);

/* Give centre order[j] the number j, keeping the pruning bounds. */
cmeans_status cmeans_renumber(cmeans_engine *engine, const int64_t *order);

/* Totals are k rows of cmeans_totals_width doubles, then J. A row holds the weighted sum of each
 * feature; with `missing`, the weight of each feature; then the weight, and for a hard engine the
 * share of J and the number of rows. Totals of separate shards or batches add up: set their sum
 * in place of cmeans_assign, then update. */
int64_t cmeans_totals_width(const cmeans_engine *engine);
cmeans_status cmeans_get_totals(cmeans_engine *engine, double *totals);
cmeans_status cmeans_set_totals(cmeans_engine *engine, const double *totals);

/* ---- Looking at the rows ---- */

/* Weighted facts of each column, valid for the engine's life. */
typedef struct cmeans_summary {
    const double *weight, *mean, *variance, *least, *most; /* least > most if it has no value */
    double radius; /* the rows' root mean squared distance from their mean */
    int has_holes; /* some cell is NaN */
} cmeans_summary;

/* A fit needs the largest magnitude to be 0 or within 2^-400 to 2^400 (under 2^100 for unscaled
 * float32). Otherwise this fills in only `least` and `most` and, like the fit, returns
 * CMEANS_ERROR_RANGE: set `scale` to a power of two, which changes no digit. */
cmeans_status cmeans_summarize(cmeans_engine *engine, cmeans_summary *summary);

/* The rows at `index` as the engine reads them (count x n_features). Blank rows are all NaN. */
cmeans_status cmeans_read(cmeans_engine *engine, const int64_t *index, int64_t count, double *out);

/* One row likewise, as its *count cells and their columns, each with room for n_features. Zeros
 * of sparse rows may be left out, and a blank row has no cell. */
cmeans_status cmeans_read_cells(cmeans_engine *engine, int64_t row, int64_t *count,
                                int64_t *columns, double *values);

/* The squared distance between two vectors, as labels are decided by it. */
double cmeans_squared_distance(const cmeans_engine *engine, const double *a, const double *b);

/* The two nearest centres of each row and the squared distances to them (both n_rows x 2), to
 * single precision, for ranking the moves of a search. Needs k >= 2. */
cmeans_status cmeans_two_nearest(cmeans_engine *engine, int32_t *labels, double *squared);

/* Up to *count rows that lie farthest from their own centres, farthest first: one for each distinct
 * distance above 0. *count becomes the number found. */
cmeans_status cmeans_farthest(cmeans_engine *engine, int64_t *count, int64_t *index,
                              double *squared);

/* Draw up to *count distinct rows, with weights under which their J estimates that of all rows.
 * With centres, rows that are far from them or in small clusters are the likelier. */
cmeans_status cmeans_sample(cmeans_engine *engine, uint64_t seed, int64_t *count, int64_t *index,
                            double *weights);

#ifdef __cplusplus
}
#endif
#endif
