/* The hard pass. It looks only at rows whose bounds have run out, and changes the totals only for
 * rows whose label changes. */
#include "engine.h"

typedef struct {
    cm_pass pass;
    bool first; /* no row has a label yet */
    int32_t
        *previous; /* for sparse rows, which are tallied afterwards: the labels before the pass */
} plan;

/* Gathers rows whose label is no longer certain, until the block is nearly full. Their finer bounds
 * are tried on a few, and on the rest only if that spares some. */
static int next_due(const cmeans_engine *e, int64_t *first, int64_t last, int64_t *index)
{
    enum { FEW = 24 };
    int count = e->kernel->find_due(e, first, last, index, 0);
    if (e->bounds.kind == BY_ROW) return count;
    const int tried = LESSER(count, FEW);
    int kept = e->kernel->keep_failing(e, index, tried);
    memmove(index + kept, index + tried, (size_t)(count - tried) * sizeof *index);
    count -= tried - kept;
    if (kept >= FEW - 2) return count;
    while ((kept += e->kernel->keep_failing(e, index + kept, count - kept)) <= e->block_rows - 16
           && *first < last)
        count = e->kernel->find_due(e, first, last, index, kept);
    return kept;
}

/* Rows that have changed label, held back until they fill a block. */
typedef struct {
    int count;
    int64_t index[2 * MAX_BLOCK];
    int32_t from[2 * MAX_BLOCK], to[2 * MAX_BLOCK];
} moves;

static void flush(const cmeans_engine *e, cm_worker *worker, moves *moved, cm_tally *tally)
{
    cmeans_tally_rows(e, worker, moved->index, moved->from, moved->to, moved->count, tally);
    moved->count = 0;
}

static cmeans_status assign_slab(cmeans_engine *e, const cm_job *job, cm_worker *worker,
                                 int64_t first, int64_t last, void *partial)
{
    const plan *p = job->context;
    cm_tally *tally = partial;
    cmeans_clear_tally(e, tally);
    int32_t *labels = e->labels;
    moves moved;
    moved.count = 0;
    cm_verdict verdict;
    verdict.sieve_fails = false;
    while (first < last) {
        int64_t index[MAX_BLOCK];
        const int count = p->pass == PRUNED ? next_due(e, &first, last, index)
                                            : cm_next_rows(&first, last, e->block_rows, index);
        if (count == 0) continue;
        TRY(cmeans_decide(e, worker, p->pass, index, count, &verdict));
        tally->distances += verdict.distances;
        for (int r = 0; e->has_blanks && r < count; r++)
            if (verdict.label[r] < 0) verdict.label[r] = 0, verdict.gap[r] = INFINITY;

        if (p->first) {
            memcpy(labels + index[0], verdict.label, (size_t)count * sizeof *labels);
            memcpy(e->bounds.expiry + index[0], verdict.gap, (size_t)count * sizeof *verdict.gap);
            if (!e->sparse) cmeans_tally_rows(e, worker, index, NULL, verdict.label, count, tally);
            continue;
        }
        int changed[MAX_BLOCK];
        const int n_changed = e->kernel->renew_expiries(e, index, count, &verdict, changed);
        for (int q = 0; q < n_changed; q++) {
            moved.from[moved.count + q] = labels[moved.index[moved.count + q] = index[changed[q]]];
            moved.to[moved.count + q] = verdict.label[changed[q]];
        }
        for (int q = moved.count; q < moved.count + n_changed; q++)
            labels[moved.index[q]] = moved.to[q];
        if (!e->sparse) moved.count += n_changed;
        if (moved.count >= MAX_BLOCK / 4) flush(e, worker, &moved, tally);
    }
    flush(e, worker, &moved, tally);
    return CMEANS_OK;
}

/* A tally has k x d cells, far more than a slab of sparse rows has: these get longer slabs. */
static cmeans_status sparse_moves_slab(cmeans_engine *e, const cm_job *job, cm_worker *worker,
                                       int64_t first, int64_t last, void *tally)
{
    const plan *p = job->context;
    cmeans_clear_tally(e, tally);
    for (int64_t i = first; i < last; i++)
        if (p->first || p->previous[i] != e->labels[i])
            cmeans_tally_rows(e, worker, &i, p->first ? NULL : p->previous + i, e->labels + i, 1,
                              tally);
    return CMEANS_OK;
}

static float add_rounding_up(float total, double step)
{
    return step > 0 ? (float)((total + step) * (1 + 0x1p-22)) + FLT_MIN : total;
}

/* Adds the centres' moves to the odometers. Returns false if the bounds are better begun afresh: an
 * odometer far beyond the size of the clusters leaves a float no digits for the gaps. */
static bool advance_odometers(cmeans_engine *e)
{
    cm_bounds *b = &e->bounds;
    const double unit = e->frame.unit;
    double longest = 0, next_longest = 0, weight = 0;
    for (int64_t j = 0; j < e->k; j++) {
        next_longest = GREATER(LESSER(b->moved[j], longest), next_longest);
        longest = GREATER(b->moved[j], longest);
        weight += cm_trailing(e, e->totals, j)[WEIGHT];
    }
    const double radius = sqrt(e->progress.objective / weight);
    if (!(longest * unit < 0x1p40) || b->threat[0] > 256 * radius * unit) return false;
    for (int64_t j = 0; j < e->k; j++) {
        b->threat[j] = add_rounding_up(
            b->threat[j], (b->moved[j] + (b->moved[j] == longest ? next_longest : longest)) * unit);
        b->travel[j] = add_rounding_up(b->travel[j], b->moved[j] * unit);
    }
    const cm_panels *p = &e->panels;
    const int64_t size = b->kind == BY_CENTER ? 1 : p->group_slots;
    for (int64_t g = 0; b->kind != BY_ROW && g * size < e->k; g++) {
        longest = 0;
        for (int64_t slot = g * size; slot < LESSER((g + 1) * size, e->k); slot++)
            longest = GREATER(b->moved[p->center_in[slot]], longest);
        b->group_travel[g] = add_rounding_up(b->group_travel[g], longest * unit);
    }
    return true;
}

static cmeans_status reset_bounds(cmeans_engine *e)
{
    cm_bounds *b = &e->bounds;
    const int64_t padded = ROUND_UP(e->k, 4 * e->kernel->lanes); /* as find_due reads them */
    NEED(RESERVE(e->labels, e->n) && RESERVE(b->expiry, e->n) && RESERVE(b->threat, padded)
         && RESERVE(b->travel, e->k));
    memset(b->threat, 0, (size_t)padded * sizeof(float));
    memset(b->travel, 0, (size_t)e->k * sizeof(float));
    if (b->kind == BY_ROW) return CMEANS_OK;
    const int64_t stride = b->stride =
        b->kind == BY_CENTER ? e->panels.n_slots : e->panels.group_stride;
    NEED(RESERVE(b->upper, e->n) && RESERVE(b->lower, e->n * stride)
         && RESERVE(b->group_travel, stride));
    b->room = GREATER(stride, b->room);
    memset(b->group_travel, 0, (size_t)stride * sizeof(float));
    return CMEANS_OK;
}

static cmeans_status sweep_rows(cmeans_engine *e, plan *p)
{
    cm_job job = cmeans_tally_job(e), tallying = job;
    job.slab = assign_slab;
    job.context = tallying.context = p;
    job.least_slab = 0;
    TRY(cmeans_ready_screen(e, &job));
    if (e->sparse && !p->first) {
        NEED(RESERVE(p->previous, e->n));
        memcpy(p->previous, e->labels, (size_t)e->n * sizeof *e->labels);
    }
    TRY(cmeans_sweep(e, &job));
    e->cached = e->cache != NULL;
    tallying.slab = sparse_moves_slab;
    return e->sparse ? cmeans_sweep(e, &tallying) : CMEANS_OK;
}

cmeans_status cmeans_hard_pass(cmeans_engine *e)
{
    plan p = {.first = !e->tracking, .pass = e->tracking && advance_odometers(e) ? PRUNED : FULL};
    e->tracking = false; /* until the pass is whole */
    e->fitting = true;
    if (p.first) {
        TRY(cmeans_choose_screen(e, FULL));
        memset(e->totals, 0, (size_t)(e->k * e->stride) * sizeof *e->totals);
        memset(e->peak, 0, (size_t)(2 * e->k) * sizeof *e->peak);
        memset(e->pending, true, (size_t)e->k);
    }
    if (p.pass == FULL) TRY(reset_bounds(e));
    if (p.first) TRY(cmeans_ready_copy(e));
    memset(e->bounds.moved, 0, (size_t)e->k * sizeof(double));
    e->progress.changed = p.first ? e->n : 0;
    const cmeans_status status = sweep_rows(e, &p);
    cmeans_release(p.previous);
    TRY(status);
    TRY(cmeans_recount(e, false));
    e->tracking = true;
    return CMEANS_OK;
}
