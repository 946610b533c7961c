/* What each instruction set provides. kernel/all.h is the one source of them all. */
#ifndef CMEANS_KERNEL_H
#define CMEANS_KERNEL_H

typedef enum { DISTANCES, MEMBERSHIPS, TWO_NEAREST } cm_question;

/* The routines that exist in both precisions. Those on `index` use the worker's scratch. */
typedef struct {
    int tile_rows;
    /* Writes `count` rows of the block, from `first`, as tiles: each d lines of tile_rows values.
     */
    void (*pack)(const cm_frame *frame, const cm_block *block, int first, int count, int64_t d,
                 void *tiles);
    void (*frame_center)(cmeans_engine *e, int64_t j);
    void (*read_columns)(const cmeans_rows *rows, int64_t first, int count, void *out);
    /* Returns whether every label is certain. */
    bool (*narrow_screen)(const cmeans_engine *e, const cm_frame *frame, const cm_block *block,
                          void *tiles, cm_verdict *verdict);
    /* Adds the rows to the tally's J and, if `summing`, to its cells, in the frame. */
    cmeans_status (*weigh)(const cmeans_engine *e, cm_worker *worker, const int64_t *index,
                           int count, bool summing, cm_tally *tally);
    /* `values` and `labels` start at the first of these rows. */
    cmeans_status (*answer)(const cmeans_engine *e, cm_worker *worker, const int64_t *index,
                            int count, cm_question question, void *values, int32_t *labels);
} cm_real_kernel;

/* A row as the wide screen reads it: `step` times its 16-bit codes, which have squared length
 * `norm`, is within a known distance of the row. The codes follow, padded to whole vectors. */
typedef struct {
    float step, norm;
    int16_t codes[];
} cm_coded_row;

/* A step of seeding works in chunks of rows; see seed.c. */
enum { SEED_CHUNK = 64, MAX_TRIALS = 24 };

enum { MOST_BOXES = 256 };

/* The features whose products of bytes are summed before the sums are widened. */
enum { STRETCH = 64 };

/* What a survey totals for each column, about the frame's origin. */
enum { FACT_WEIGHT, FACT_SUM, FACT_SQUARES, FACT_LEAST, FACT_MOST, FACT_HOLES, N_FACTS };

struct cm_kernel {
    const char *name;
    int lanes;              /* floats in a vector */
    double pair_cycles;     /* roughly, to score one feature of a row against a panel */
    cm_real_kernel real[2]; /* indexed by `single` */

    void (*convert)(const cmeans_rows *rows, const int64_t *index, int count, bool single,
                    void *out);
    void (*rescale)(double *x, const double *shift, const double *scale, int64_t d);
    void (*add)(double *sums, const double *x, int64_t d);
    void (*divide)(double *out, const double *x, double divisor, int64_t d);
    void (*medians)(double *x, int64_t count);
    double (*reach)(const double *x, const double *origin, int64_t d);
    double (*dot)(const double *a, const double *b, int64_t d);
    double (*gain)(const double *center, const double *target, const double *sums,
                   const double *weights, double weight, int64_t d, double *squared);
    void (*survey)(const cmeans_engine *e, const cm_block *block, double *tiles, double *facts);

    double (*exact)(const void *row, bool single, const double *center, int64_t d, bool holes);
    cmeans_status (*exact_nearest)(const cmeans_engine *e, const void *row, int32_t *label,
                                   double *squared);
    /* Returns the rows' share of J. `squared` may be NULL. */
    double (*own_distances)(const cmeans_engine *e, const cm_block *block, const int32_t *labels,
                            double *squared);
    void (*tally)(const cmeans_engine *e, const cm_block *block, const int32_t *labels, double sign,
                  cm_tally *tally);

    int (*find_due)(const cmeans_engine *e, int64_t *first, int64_t last, int64_t *index,
                    int count);
    int (*renew_expiries)(const cmeans_engine *e, const int64_t *index, int count,
                          const cm_verdict *verdict, int *changed);
    /* As the narrow screen in floats. */
    bool (*box_screen)(const cmeans_engine *e, const cm_frame *frame, const cm_block *block,
                       void *tiles, cm_verdict *verdict);
    void (*frame_rows)(const cm_frame *frame, const cm_block *block, int64_t d, float *out);
    void (*encode)(const cm_frame *frame, const cm_block *block, int64_t d, float *spare,
                   void *coded);
    /* NULL for a target with no quick products of bytes, and so no sieve. */
    void (*shorten_center)(const cmeans_engine *e, const cm_coded_row *center, int64_t slot,
                           cm_coded_row *spare);
    int (*keep_failing)(const cmeans_engine *e, int64_t *index, int count);
    cmeans_status (*wide_screen)(const cmeans_engine *e, cm_worker *worker, cm_pass pass,
                                 const int64_t *index, const cm_block *coded, cm_verdict *verdict);
    cmeans_status (*group_screen)(const cmeans_engine *e, cm_worker *worker, const int64_t *index,
                                  const cm_block *coded, cm_verdict *verdict);
    cmeans_status (*pair_screen)(const cmeans_engine *e, cm_worker *worker, const int64_t *index,
                                 const cm_block *coded, cm_verdict *verdict);
    cmeans_status (*sparse_screen)(const cmeans_engine *e, cm_worker *worker, const int64_t *index,
                                   int count, cm_verdict *verdict);

    void (*tile_lengths)(const float *tiles, int count, int64_t d, float *norms);
    void (*try_seeds)(const cmeans_engine *e, const float *tiles, const float *norms,
                      const float *seeds, int n_trials, float *squared);
    void (*rate_seeds)(const float *squared, const float *weights, int n_trials, int winner,
                       float *closest, double *potentials);
};

/* What the wide screen holds of a group of centres for each row of a block, in a worker's TILES. */
typedef struct {
    float least[MAX_BLOCK]; /* score: infinite if the group was not looked at */
    float bound[MAX_BLOCK]; /* on the distance, before the pass */
    uint64_t wanted[8];     /* a bit for each row that needs its scores; a cache line */
} cm_group;

static inline int64_t cm_coded_bytes(const cmeans_engine *e)
{
    return (int64_t)sizeof(cm_coded_row) + 2 * ROUND_UP(e->d, 2 * e->kernel->lanes);
}

/* The same for the sieve, whose codes are bytes. */
static inline int64_t cm_shortened_bytes(const cmeans_engine *e)
{
    return (int64_t)sizeof(cm_coded_row) + ROUND_UP(e->d, 4 * e->kernel->lanes);
}

/* Rough cycles to score a row against a panel of words. */
static inline double cm_panel_cycles(const cmeans_engine *e)
{
    return e->kernel->pair_cycles * (double)e->d + 10;
}

/* The same against so many panels, in groups of `group_panels`, through the sieve. */
static inline double cm_sieve_cycles(const cmeans_engine *e, double panels, double group_panels)
{
    const double panel = cm_panel_cycles(e);
    return panels * (0.53 * panel + 7) + 1.3 * group_panels * panel + 0.5 * (double)e->d + 70;
}

static inline bool cm_sieve_pays(const cmeans_engine *e, double panels, int64_t group_panels)
{
    return e->kernel->shorten_center
           && cm_sieve_cycles(e, panels, (double)group_panels) < panels * cm_panel_cycles(e);
}

/* With bounds by centre, a worker's PAIRS hold this many pairs of a row and a centre. */
enum { PAIR_BYTES = 12, MOST_PAIRED_CENTERS = 1 << 22 /* a slot and a place share 32 bits */ };
static inline int64_t cm_most_pairs(const cmeans_engine *e)
{
    return (e->block_rows / 4 + 8) * e->panels.n_slots + 2 * MAX_TILE;
}

/* An odd number of cache lines, so that the rows' scores do not compete for a few cache sets. */
static inline int64_t cm_score_stride(const cmeans_engine *e)
{
    return ROUND_UP(e->panels.n_slots, 32) + 16;
}

/* Whether products with the centres are quicker from lines than from tiles; see kernel/lines.h. */
static inline bool cm_prefers_lines(const cmeans_engine *e)
{
    return !e->rows.missing && !e->sparse && e->k <= 32
           && (e->k + 4) * e->kernel->lanes <= 2 * e->d;
}

/* The same for a fuzzy pass's sums. */
static inline bool cm_sums_lines(const cmeans_engine *e)
{
    return cm_prefers_lines(e) || (!e->rows.missing && !e->sparse && e->d >= 28);
}

/* Rows in a fuzzy block: fewer when its table of memberships would crowd the rest out of cache, or
 * when so few centres share its lines that those should stay in the first. */
static inline int cm_table_rows(const cmeans_engine *e)
{
    const int rows = e->k > 2048 || (e->k <= 16 && cm_sums_lines(e)) ? 64
                     : e->k > 256 || e->d > 8                        ? 128
                                                                     : MAX_BLOCK;
    return LESSER(e->block_rows, rows);
}

/* What the worker's TILES need for a block of doubles: tiles, or a tile's lines and its table. */
static inline size_t cm_tile_bytes(const cmeans_engine *e)
{
    const int64_t tile = 2 * e->kernel->lanes;
    return (size_t)GREATER(4096, tile * (2 * e->d + tile)) * sizeof(double);
}

/* Rounds a row's new expiry down, so that it errs toward another look. */
#define EXPIRY(gap, threat) (((gap) + (threat)) * (1 - 0x1p-21f))

#if defined(__x86_64__) || defined(_M_X64)
#define CMEANS_X86 1
extern const cm_kernel cmeans_kernel_avx2, cmeans_kernel_avx512, cmeans_kernel_avx512_vnni;
#endif
extern const cm_kernel cmeans_kernel_baseline;

/* The kernel of that name, or the fastest for NULL; NULL if this CPU cannot run it. */
const cm_kernel *cmeans_find_kernel(const char *name);

#endif
