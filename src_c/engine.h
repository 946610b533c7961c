/* The engine's state, and what the core's files offer one another. Not for users of the library. */
#ifndef CMEANS_ENGINE_H
#define CMEANS_ENGINE_H

#include <float.h>
#include <math.h>
#include <string.h>

#include "cmeans.h"
#include "system.h"

#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))
#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))
#define ROUND_UP(a, b) (CEIL_DIV(a, b) * (b))
#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define UNROLL_BY(n) PRAGMA(GCC unroll n)
#define TRY(call)                     \
    do {                              \
        cmeans_status tried = (call); \
        if (tried < 0) return tried;  \
    } while (0)
#define NEED(allocated) TRY((allocated) ? CMEANS_OK : CMEANS_ERROR_MEMORY)

/* Rows go through a pass in slabs (a thread's task), blocks (what stays in cache) and tiles (two
 * vectors, with a row in each lane). A block is a whole number of any kernel's tiles. */
enum { MAX_BLOCK = 256, MAX_TILE = 32 };

/* Rows ready for a kernel: packed floats or doubles, in place or in a worker's `stage`. */
typedef struct {
    int count;
    bool single;
    const void *row[MAX_BLOCK]; /* the last is repeated to fill its tile */
    int64_t ahead;        /* the bytes from a row to its like in the next block, or 0 if unknown */
    const double *weight; /* NULL for all 1 */
    const bool *blank;    /* NULL for none */
    double weights[MAX_BLOCK];
    bool blanks[MAX_BLOCK];
} cm_block;

/* Kernels see (x - origin) * unit: near 0, and far from both ends of a float's range. The unit is
 * a power of two. The frame affects speed and rounding, but never a label. */
typedef struct {
    double *origin;
    float *origin32;
    double unit;
} cm_frame;

/* In the frame, a squared distance of FAR stands for "at least that". */
#define FAR 0x1p100f

/* What a screen says of each row of a block, in the frame. The label is certain if the gap, a lower
 * bound on how much farther every other centre is, is above 0. */
typedef struct {
    int32_t label[MAX_BLOCK];
    float gap[MAX_BLOCK], squared[MAX_BLOCK];
    int64_t distances; /* how many were computed */
    bool sieve_fails;  /* it let too much through; this lasts from block to block of a slab */
} cm_verdict;

/* A thread's scratch memory. */
enum { STAGE, TILES, TABLE, SPARE, CODES, BYTES, PAIRS, N_SCRATCH };
typedef struct {
    void *scratch[N_SCRATCH];
} cm_worker;

/* A slab's contribution to the totals. After the k rows of cells come k flags: rows in use. */
typedef struct {
    double objective;
    int64_t changed, distances;
    uint64_t fingerprint; /* of the partition: a sum over rows of a hash of row and label */
    double cells[];
} cm_tally;
enum { WEIGHT, LOSS, COUNT, N_TRAILING }; /* the last columns of a row of cells */

/* The centres, in each form that a kernel reads. A set bit of `stale` asks for that form again. */
enum { AS_FLOATS = 1, AS_DOUBLES = 2, AS_PANELS = 4, AS_COLUMNS = 8, ALL_FORMS = 15 };

/* Centres as integer codes, in panels of `lines` lines of two vectors, a centre in each slot. */
typedef struct {
    int64_t lines;
    int32_t *codes;
    float *step, *norm; /* by slot; the step is times -2 */
} cm_coding;

/* The centres in panels of two vectors. A group of panels shares a lower bound, or a box. */
typedef struct {
    int64_t n_slots, group_slots, n_groups, group_stride;
    int32_t *center_in, *slot_of; /* inverse maps; an unused slot holds -1 */
    cm_coding words, bytes;       /* of 16 bits and, if `sieved`, of 8 */
    bool sieved;
    float *error; /* by slot: how far the bytes are from the words */
    float
        *group_error; /* by group: the most of that, and its greatest share of a centre's length */
    int32_t *by_slot; /* for pruned passes: the words again, as padded rows */
    float longest;
    bool boxed;    /* the narrow screen goes by boxes, and has these in place of codes: */
    float *floats; /* panels of d lines */
    float *boxes;  /* for each vector of groups and each feature: the least and the most */
} cm_panels;

/* Bounds are kept against odometers, so that a pass writes nothing for the rows that it skips. */
typedef struct {
    float *expiry; /* a row's label holds until `threat` of that label reaches this */
    float *threat; /* by centre: the sum over passes of its move and the longest other move */
    float *upper;  /* by row: bounds the distance to its centre, less that centre's `travel` */
    float *travel; /* by centre: the sum of its moves */
    float *lower;  /* by row and group: bounds the distance to other centres, plus the next */
    float *group_travel;  /* by group: the sum of its longest moves */
    double *moved;        /* by centre: how far it has moved since the last pass */
    int64_t stride, room; /* of `lower`: now, and at most */
    /* BY_ROW keeps only the first two. With BY_CENTER, each slot is a group of its own. */
    enum { BY_ROW, BY_GROUP, BY_CENTER } kind;
} cm_bounds;

typedef enum { NO_SCREEN, NARROW, WIDE, SPARSE } cm_screen;

/* What tells a run that only rounding still moves it. */
typedef struct {
    uint64_t fingerprint, checkpoint;
    int64_t updates, revisits, idle;
    double least_objective, least_shift;
    bool beyond_repair;
} cm_watch;

typedef struct cm_kernel cm_kernel;

struct cmeans_engine {
    cmeans_rows rows;
    cmeans_options options;
    const cm_kernel *kernel;
    int64_t n, d, k;
    double m;

    bool in_place;     /* kernels can read the caller's memory as it is */
    char *copy;        /* otherwise, where there is room: every row as a block holds it */
    bool single;       /* blocks hold floats */
    bool sparse;       /* too sparse to be expanded by the block */
    int64_t row_cells; /* stored in the average row */
    int block_rows;

    cm_team *team;
    double shareable_cycles;
    cm_worker *workers;
    char *partials;
    double next_poll;

    bool surveyed, framed, has_blanks;
    cmeans_summary summary;
    double *column_facts, heaviest;
    cm_frame frame, no_frame;

    double *centers, *spare_center;
    uint8_t *stale;
    float *centers32;  /* in the frame, k x d and then the k squared lengths, halved */
    double *centers64; /* likewise */
    double *columns;   /* for sparse rows: d x padded k, and then the squared lengths */
    cm_panels panels;

    int64_t width, stride; /* of a row of cells */
    double *totals;
    double *peak;  /* by centre: the most weight and loss held since it was last summed afresh */
    bool *pending; /* by centre: its totals changed since it was last moved */
    bool *suspect; /* by centre: rounding has eaten into its running totals */
    bool assigned; /* the totals are those of the present centres */
    bool precise;  /* fuzzy passes need doubles */

    cm_screen screen;
    bool fitting;  /* more passes will follow, and repay a cache and finer bounds */
    bool tracking; /* labels, bounds and totals agree, up to `bounds.moved` */
    int32_t *labels;
    cm_bounds bounds;
    char *cache; /* the rows as the screen reads them */
    bool cached; /* it has been filled */

    cmeans_progress progress;
    cm_watch watch;
};

/* The first step of a public function that needs centres. `given` says its arguments are sound. */
static inline cmeans_status cm_check(const cmeans_engine *e, bool given)
{
    return !e || !given ? CMEANS_ERROR_ARGUMENT : e->k > 0 ? CMEANS_OK : CMEANS_ERROR_NO_CENTERS;
}

static inline int64_t cm_row_bytes(const cmeans_engine *e) { return e->d * (e->single ? 4 : 8); }

/* So many rows of a block, converted, leave room in the second cache for what is made of them. */
static inline int cm_part_rows(const cmeans_engine *e)
{
    return LESSER(e->d > 128 ? 32 : e->d > 16 ? 128 : MAX_BLOCK, e->block_rows);
}

static inline double *cm_trailing(const cmeans_engine *e, double *cells, int64_t center)
{
    return cells + center * e->stride + e->width - N_TRAILING;
}

static inline bool *cm_in_use(const cmeans_engine *e, cm_tally *tally)
{
    return (bool *)(tally->cells + e->k * e->stride);
}

static inline size_t cm_tally_bytes(const cmeans_engine *e)
{
    return sizeof(cm_tally) + (size_t)e->k * ((size_t)e->stride * sizeof(double) + 1);
}

/* Fuzzy passes over such rows may work in floats. */
static inline bool cm_is_short(const cmeans_engine *e)
{
    return e->rows.type == CMEANS_FLOAT32 || e->rows.type == CMEANS_FLOAT16;
}

static inline double cm_precision(bool single)
{
    return single ? 8 * FLT_EPSILON : 256 * DBL_EPSILON;
}

/* The output function of SplitMix64. */
static inline uint64_t cm_mix(uint64_t x)
{
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9u;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebu;
    return x ^ (x >> 31);
}

static inline double cm_uniform(uint64_t *state)
{
    return (double)(cm_mix(*state += 0x9e3779b97f4a7c15u) >> 11) * 0x1p-53;
}

/* Fills `index` with the next rows from *first, at most `limit`, and returns how many. */
static inline int cm_next_rows(int64_t *first, int64_t last, int limit, int64_t *index)
{
    int count = (int)LESSER(last - *first, limit);
    const int64_t start = *first;
    for (int r = 0; r < count; r += 8) /* `index` has room for a whole block */
        for (int l = 0; l < 8; l++) index[r + l] = start + r + l;
    *first += count;
    return count;
}

/* ---- rows.c ---- */
int cmeans_type_size(cmeans_type type);
cmeans_status cmeans_open_rows(cmeans_engine *e);
void cmeans_fetch(const cmeans_engine *e, cm_worker *worker, const int64_t *index, int count,
                  cm_block *block);
void cmeans_point_at(const void *base, int64_t stride, const int64_t *index, int count,
                     cm_block *block);
cmeans_status cmeans_copy_rows(cmeans_engine *e, int64_t spare_bytes_a_row);
const double *cmeans_expand(const cmeans_engine *e, cm_worker *worker, int64_t i);
size_t cmeans_stage_bytes(const cmeans_engine *e);
bool cmeans_normalize(const cmeans_engine *e, double *x, int64_t d);

/* ---- sweep.c ---- */
typedef struct cm_job cm_job;
struct cm_job {
    /* Works on rows first to last - 1. `partial` is the slab's own, and starts uninitialised. */
    cmeans_status (*slab)(cmeans_engine *e, const cm_job *job, cm_worker *worker, int64_t first,
                          int64_t last, void *partial);
    /* Adds a slab's partial to the whole, in the slabs' order. It may be NULL. */
    void (*merge)(cmeans_engine *e, const cm_job *job, void *partial);
    /* The same for its cells of centres first to last - 1, which threads can share out. */
    void (*merge_cells)(cmeans_engine *e, void *partial, int64_t first, int64_t last);
    void *context;
    int64_t n_rows, least_slab;
    double row_cycles; /* a rough cost, which with the two above alone decides the slabs */
    size_t partial_bytes, scratch_bytes[N_SCRATCH];
};
cmeans_status cmeans_sweep(cmeans_engine *e, const cm_job *job);
cmeans_status cmeans_equip(cmeans_engine *e, cm_worker *worker, const size_t *scratch_bytes);
cmeans_status cmeans_poll(cmeans_engine *e);

/* ---- survey.c ---- */
cmeans_status cmeans_survey(cmeans_engine *e);
cmeans_status cmeans_frame_query(cmeans_engine *e);

/* ---- centers.c ---- */
cmeans_status cmeans_prepare(cmeans_engine *e, int forms);
void cmeans_place_center(cmeans_engine *e, int64_t j, const double *target);
void cmeans_fill_holes(const cmeans_engine *e, double *row);

/* ---- panels.c ---- */
cmeans_status cmeans_encode_panels(cmeans_engine *e);
cmeans_status cmeans_lay_out_boxes(cmeans_engine *e, int64_t group_panels);
void cmeans_fill_boxes(cmeans_engine *e);
cmeans_status cmeans_lay_out_panels(cmeans_engine *e, int64_t most_groups);

/* ---- screen.c ---- */
typedef enum { STATELESS, FULL, PRUNED } cm_pass;
cmeans_status cmeans_ready_copy(cmeans_engine *e);
cmeans_status cmeans_choose_screen(cmeans_engine *e, cm_pass pass);
cmeans_status cmeans_ready_screen(cmeans_engine *e, cm_job *job);
cmeans_status cmeans_decide(const cmeans_engine *e, cm_worker *worker, cm_pass pass,
                            const int64_t *index, int count, cm_verdict *verdict);

/* ---- label.c ---- */
cmeans_status cmeans_label_roughly(cmeans_engine *e, int32_t *labels, float *squared);

/* ---- hard.c, totals.c, fuzzy.c ---- */
cmeans_status cmeans_hard_pass(cmeans_engine *e);
void cmeans_clear_tally(const cmeans_engine *e, cm_tally *tally);
void cmeans_tally_rows(const cmeans_engine *e, cm_worker *worker, const int64_t *index,
                       const int32_t *from, const int32_t *to, int count, cm_tally *tally);
cm_job cmeans_tally_job(const cmeans_engine *e);
cmeans_status cmeans_recount(cmeans_engine *e, bool everything);
cmeans_status cmeans_fuzzy_pass(cmeans_engine *e);
cmeans_status cmeans_fuzzy_objective(cmeans_engine *e, double *objective);

/* ---- step.c ---- */
void cmeans_start_run(cmeans_engine *e);

/* ---- query.c ---- */
cmeans_status cmeans_ready_table(cmeans_engine *e, bool single, cm_job *job);

/* ---- sparse.c ---- */
typedef struct {
    int64_t index, count;
    int64_t *column;
    double *value, norm, weight; /* the norm is squared */
    bool blank;
} cm_sparse_row;
cmeans_status cmeans_check_sparse(cmeans_engine *e);
cm_sparse_row cmeans_sparse_row(const cmeans_engine *e, cm_worker *worker, int64_t i);
double cmeans_sparse_distance(const cmeans_engine *e, cm_worker *worker, const cm_sparse_row *row,
                              const double *center, double center_norm);
void cmeans_scatter(const cmeans_engine *e, int64_t i, double *row);

/* Sparse kernels take the centres in whole vectors of any width. */
static inline int64_t cm_padded_k(const cmeans_engine *e) { return ROUND_UP(e->k, 8); }
static inline double *cm_column_norms(const cmeans_engine *e)
{
    return e->columns + e->d * cm_padded_k(e);
}

#include "kernel.h"

#endif
