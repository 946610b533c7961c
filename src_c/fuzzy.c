/* The fuzzy pass: every row against every centre, in floats if the rows are and that loses nothing.
 */
#include "engine.h"

typedef struct {
    bool single, summing;
} plan;

static cmeans_status weigh_slab(cmeans_engine *e, const cm_job *job, cm_worker *worker,
                                int64_t first, int64_t last, void *partial)
{
    const plan *p = job->context;
    cm_tally *tally = partial;
    memset(tally, 0, job->partial_bytes);
    const bool by_column = p->summing && e->sparse;
    if (by_column) memset(worker->scratch[SPARE], 0, job->scratch_bytes[SPARE]);
    int64_t index[MAX_BLOCK];
    for (int count; (count = cm_next_rows(&first, last, cm_table_rows(e), index));) {
        TRY(e->kernel->real[p->single].weigh(e, worker, index, count, p->summing, tally));
        if (worker == e->workers) TRY(cmeans_poll(e));
    }
    const double *columns = worker->scratch[SPARE];
    for (int64_t start = 0; by_column && start <= e->d; start += 8)
        for (int64_t j = 0; j < e->k; j++)
            for (int64_t f = start; f < LESSER(start + 8, e->d + 1); f++)
                tally->cells[j * e->stride + f] = columns[f * cm_padded_k(e) + j];
    if (p->summing) memset(cm_in_use(e, tally), true, (size_t)e->k);
    return CMEANS_OK;
}

/* Leaves J and the totals in the frame, and with the heaviest row's weight as 1. */
static cmeans_status weigh_rows(cmeans_engine *e, plan p)
{
    const size_t real = p.single ? sizeof(float) : sizeof(double);
    cm_job job = cmeans_tally_job(e);
    job.slab = weigh_slab;
    job.context = &p;
    job.least_slab = p.summing ? MAX_BLOCK * (e->sparse ? e->d / e->row_cells / 8 : 1) : 0;
    TRY(cmeans_ready_table(e, p.single, &job));
    job.scratch_bytes[TABLE] = (size_t)(cm_table_rows(e) * (e->k | 1)) * real;
    if (p.summing) {
        job.row_cycles *= 2;
        job.scratch_bytes[SPARE] =
            e->sparse ? (size_t)((e->d + 1) * cm_padded_k(e)) * sizeof(double)
                      : (size_t)(ROUND_UP(e->width, MAX_TILE) * (cm_table_rows(e) + 1)) * real;
        memset(e->totals, 0, (size_t)(e->k * e->stride) * sizeof *e->totals);
    } else {
        job.merge_cells = NULL;
        job.partial_bytes = sizeof(cm_tally);
    }
    e->progress.objective = 0;
    return cmeans_sweep(e, &job);
}

/* Floats fail a centre whose every weight is near underflow, and clusters far smaller than their
 * distance from the origin. */
static bool needs_doubles(const cmeans_engine *e)
{
    double least = INFINITY, moment = 0;
    for (int64_t j = 0; j < e->k; j++) {
        const double weight = cm_trailing(e, e->totals, j)[WEIGHT];
        least = LESSER(weight, least);
        moment += 2 * weight * e->centers32[e->k * e->d + j];
    }
    return !(least > 0x1p-50 * (double)e->n && e->progress.objective > 0x1p-12 * moment);
}

static double out_of_frame(const cmeans_engine *e, double objective)
{
    return objective / e->frame.unit / e->frame.unit * e->heaviest;
}

cmeans_status cmeans_fuzzy_pass(cmeans_engine *e)
{
    bool single = cm_is_short(e) && !e->sparse && !e->precise;
    TRY(cmeans_ready_copy(e));
    TRY(weigh_rows(e, (plan){single, true}));
    if (single && needs_doubles(e)) {
        e->precise = true;
        TRY(weigh_rows(e, (plan){single = false, true}));
    }
    const int64_t d = e->d;
    const double unscale = 1 / e->frame.unit;
    for (int64_t j = 0; j < e->k; j++) {
        double *sums = e->totals + j * e->stride;
        for (int64_t f = 0; f < d; f++)
            sums[f] = sums[f] * unscale + e->frame.origin[f] * sums[e->rows.missing ? d + f : d];
        if (e->heaviest != 1) e->kernel->rescale(sums, NULL, &e->heaviest, e->width);
    }
    e->progress.objective = out_of_frame(e, e->progress.objective);
    e->progress.precision = cm_precision(single);
    e->progress.changed = e->n;
    e->progress.distances += e->n * e->k;
    return CMEANS_OK;
}

cmeans_status cmeans_fuzzy_objective(cmeans_engine *e, double *objective)
{
    *objective = e->progress.objective;
    if (e->assigned && e->progress.precision < FLT_EPSILON) return CMEANS_OK;
    const double before = e->progress.objective;
    const cmeans_status status = weigh_rows(e, (plan){false, false});
    *objective = out_of_frame(e, e->progress.objective);
    e->progress.objective = before;
    return status;
}
