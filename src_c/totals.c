/* The running totals of a hard fit, and their repair when rounding has eaten into them. */
#include "engine.h"

void cmeans_clear_tally(const cmeans_engine *e, cm_tally *tally)
{
    memset(tally, 0, sizeof *tally);
    memset(cm_in_use(e, tally), false, (size_t)e->k);
}

static void tally_sparse_row(const cmeans_engine *e, cm_worker *worker, const cm_sparse_row *row,
                             int32_t label, double sign, cm_tally *tally)
{
    if (row->weight == 0) return;
    const double weight = sign * row->weight;
    double *sums = tally->cells + label * e->stride,
           *trailing = cm_trailing(e, tally->cells, label);
    if (!cm_in_use(e, tally)[label]) memset(sums, 0, (size_t)e->width * sizeof *sums);
    cm_in_use(e, tally)[label] = true;
    for (int64_t at = 0; at < row->count; at++) sums[row->column[at]] += weight * row->value[at];
    trailing[WEIGHT] += weight;
    trailing[LOSS] += weight
                      * cmeans_sparse_distance(e, worker, row, e->centers + label * e->d,
                                               cm_column_norms(e)[label]);
    trailing[COUNT] += sign;
}

/* Moves rows from one centre's totals to another's; with no `from`, only adds them. */
void cmeans_tally_rows(const cmeans_engine *e, cm_worker *worker, const int64_t *index,
                       const int32_t *from, const int32_t *to, int count, cm_tally *tally)
{
    if (e->sparse) {
        for (int r = 0; r < count; r++) {
            const cm_sparse_row row = cmeans_sparse_row(e, worker, index[r]);
            if (from) tally_sparse_row(e, worker, &row, from[r], -1, tally);
            tally_sparse_row(e, worker, &row, to[r], 1, tally);
        }
    } else {
        for (int r = 0, part = cm_part_rows(e); r < count; r += part) {
            cm_block block;
            cmeans_fetch(e, worker, index + r, LESSER(part, count - r), &block);
            if (from) e->kernel->tally(e, &block, from + r, -1, tally);
            e->kernel->tally(e, &block, to + r, 1, tally);
        }
    }
    if (!from) return;
    tally->changed += count;
    for (int r = 0; r < count; r++)
        tally->fingerprint += cm_mix((uint64_t)index[r]) * (uint64_t)(to[r] - from[r]);
}

static void merge_counts(cmeans_engine *e, const cm_job *job, void *partial)
{
    (void)job;
    cm_tally *tally = partial;
    e->progress.objective += tally->objective;
    e->progress.changed += tally->changed;
    e->progress.distances += tally->distances;
    e->watch.fingerprint += tally->fingerprint;
}

static void merge_cells(cmeans_engine *e, void *partial, int64_t first, int64_t last)
{
    cm_tally *tally = partial;
    const bool *in_use = cm_in_use(e, tally);
    for (int64_t j = first; j < last; j++) {
        if (!in_use[j]) continue;
        e->kernel->add(e->totals + j * e->stride, tally->cells + j * e->stride, e->width);
        e->pending[j] = true;
    }
}

cm_job cmeans_tally_job(const cmeans_engine *e)
{
    return (cm_job){.merge = merge_counts,
                    .merge_cells = merge_cells,
                    .n_rows = e->n,
                    .row_cycles = (double)e->row_cells + 10,
                    .least_slab = e->sparse ? 64 * e->d / e->row_cells : 8 * e->k,
                    .partial_bytes = cm_tally_bytes(e)};
}

static cmeans_status recount_slab(cmeans_engine *e, const cm_job *job, cm_worker *worker,
                                  int64_t first, int64_t last, void *tally)
{
    const bool everything = *(const bool *)job->context;
    cmeans_clear_tally(e, tally);
    while (first < last) {
        int64_t index[MAX_BLOCK];
        int32_t labels[MAX_BLOCK];
        int count = everything ? cm_next_rows(&first, last, e->block_rows, index) : 0;
        for (; !everything && first < last && count < e->block_rows; first++) {
            index[count] = first;
            count += e->suspect[labels[count] = e->labels[first]];
        }
        if (count)
            cmeans_tally_rows(e, worker, index, NULL, everything ? e->labels + index[0] : labels,
                              count, tally);
    }
    return CMEANS_OK;
}

/* A total that was once far larger than it is now holds mostly the rounding of what has left it. */
static bool is_suspect(const cmeans_engine *e, int64_t j)
{
    const double *trailing = cm_trailing(e, e->totals, j), *peak = e->peak + 2 * j;
    const double least_weight = 0x1p-14 * peak[WEIGHT];
    if (!(trailing[WEIGHT] >= least_weight && trailing[LOSS] >= 0x1p-20 * peak[LOSS])) return true;
    const double *cell_weights = e->totals + j * e->stride + e->d;
    for (int64_t f = 0; e->rows.missing && f < e->d; f++)
        if (cell_weights[f] != 0 && cell_weights[f] < 0x1p-16 * least_weight) return true;
    return false;
}

/* Sums afresh, from the labels, the totals of the centres that need it or of all. */
cmeans_status cmeans_recount(cmeans_engine *e, bool everything)
{
    bool any = false;
    for (int64_t j = 0; j < e->k; j++) {
        const bool empty = cm_trailing(e, e->totals, j)[COUNT] == 0;
        e->suspect[j] = !empty && (everything || is_suspect(e, j));
        any |= e->suspect[j];
        if (!empty && !e->suspect[j]) continue;
        memset(e->totals + j * e->stride, 0, (size_t)e->width * sizeof *e->totals);
        e->peak[2 * j + WEIGHT] = e->peak[2 * j + LOSS] = 0;
    }
    if (any) {
        cm_job job = cmeans_tally_job(e);
        job.slab = recount_slab;
        job.context = &everything;
        TRY(cmeans_sweep(e, &job));
    }
    e->progress.objective = 0;
    for (int64_t j = 0; j < e->k; j++) {
        const double *trailing = cm_trailing(e, e->totals, j);
        for (int i = WEIGHT; i <= LOSS; i++)
            e->peak[2 * j + i] = GREATER(trailing[i], e->peak[2 * j + i]);
        e->progress.objective += trailing[LOSS];
    }
    return CMEANS_OK;
}
