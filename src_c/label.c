/* Each row's nearest centre, and what follows from it: the row's distance, J, the farthest rows. */
#include "engine.h"

/* What a pass is to find. Any of them may be NULL. */
typedef struct {
    int32_t *labels;
    float *rough; /* squared distances as the screen sees them, in the frame */
    double *squared, *objective;
    /* For very few rows, preparing the centres for a screen would cost more than it saves. */
    enum { AS_TRACKED, ONE_BY_ONE, BY_SCREEN } way;
} labelling;

static cmeans_status label_one_by_one(const cmeans_engine *e, cm_worker *worker,
                                      const int64_t *index, int count, int32_t *labels)
{
    cm_block block;
    cmeans_fetch(e, worker, index, count, &block);
    for (int r = 0; r < count; r++) {
        double squared;
        TRY(e->kernel->exact_nearest(e, block.row[r], labels + r, &squared));
        if (block.blank && block.blank[r]) labels[r] = -1;
    }
    return CMEANS_OK;
}

/* Returns the rows' share of J and, if asked, their squared distances to their own centres. */
static double measure_own(const cmeans_engine *e, cm_worker *worker, const int64_t *index,
                          int count, const int32_t *labels, double *squared)
{
    if (!e->sparse) {
        cm_block block;
        cmeans_fetch(e, worker, index, count, &block);
        return e->kernel->own_distances(e, &block, labels, squared);
    }
    double objective = 0;
    for (int r = 0; r < count; r++) {
        const cm_sparse_row row = cmeans_sparse_row(e, worker, index[r]);
        const int32_t j = labels[r];
        const double own = j < 0 ? NAN
                                 : cmeans_sparse_distance(e, worker, &row, e->centers + j * e->d,
                                                          cm_column_norms(e)[j]);
        if (squared) squared[r] = own;
        if (row.weight > 0) objective += row.weight * own;
    }
    return objective;
}

static cmeans_status label_slab(cmeans_engine *e, const cm_job *job, cm_worker *worker,
                                int64_t first, int64_t last, void *partial)
{
    const labelling *out = job->context;
    double objective = 0;
    int64_t index[MAX_BLOCK];
    cm_verdict verdict;
    verdict.sieve_fails = false;
    for (int count; (count = cm_next_rows(&first, last, e->block_rows, index));) {
        const int32_t *labels = out->way == AS_TRACKED ? e->labels + index[0] : verdict.label;
        if (out->way == ONE_BY_ONE) TRY(label_one_by_one(e, worker, index, count, verdict.label));
        if (out->way == BY_SCREEN) TRY(cmeans_decide(e, worker, STATELESS, index, count, &verdict));
        if (out->labels) memcpy(out->labels + index[0], labels, (size_t)count * sizeof *labels);
        if (out->rough)
            memcpy(out->rough + index[0], verdict.squared, (size_t)count * sizeof *out->rough);
        if (out->squared || out->objective)
            objective += measure_own(e, worker, index, count, labels,
                                     out->squared ? out->squared + index[0] : NULL);
    }
    *(double *)partial = objective;
    return CMEANS_OK;
}

static void merge_objective(cmeans_engine *e, const cm_job *job, void *partial)
{
    (void)e;
    const labelling *out = job->context;
    if (out->objective) *out->objective += *(double *)partial;
}

/* A pass that keeps no bounds. */
static cmeans_status label(cmeans_engine *e, labelling out)
{
    out.way = out.rough                       ? BY_SCREEN
              : e->tracking && !e->has_blanks ? AS_TRACKED
              : e->n <= 8 && !e->sparse       ? ONE_BY_ONE
                                              : BY_SCREEN;
    cm_job job = {.slab = label_slab,
                  .merge = merge_objective,
                  .context = &out,
                  .n_rows = e->n,
                  .row_cycles = 1,
                  .partial_bytes = sizeof(double)};
    if (out.way == AS_TRACKED) TRY(cmeans_assign(e));
    if (out.way == BY_SCREEN) {
        if (!e->tracking) TRY(cmeans_choose_screen(e, STATELESS));
        TRY(cmeans_ready_screen(e, &job));
    }
    if (out.squared || out.objective) job.row_cycles += (double)e->row_cells + 10;
    TRY(cmeans_sweep(e, &job));
    if (out.way == BY_SCREEN) e->cached = e->cache != NULL;
    return CMEANS_OK;
}

cmeans_status cmeans_label_roughly(cmeans_engine *e, int32_t *labels, float *squared)
{
    e->fitting = true;
    return label(e, (labelling){.labels = labels, .rough = squared});
}

cmeans_status cmeans_labels(cmeans_engine *e, int32_t *labels)
{
    TRY(cm_check(e, labels));
    return label(e, (labelling){.labels = labels});
}

cmeans_status cmeans_nearest(cmeans_engine *e, int32_t *labels, double *squared)
{
    TRY(cm_check(e, labels && squared));
    return label(e, (labelling){.labels = labels, .squared = squared});
}

cmeans_status cmeans_appraise(cmeans_engine *e, int32_t *labels, double *objective)
{
    TRY(cm_check(e, objective));
    if (e->m > 1 || e->tracking) {
        TRY(cmeans_objective(e, objective));
        return labels ? cmeans_labels(e, labels) : CMEANS_OK;
    }
    if (e->rows.weights) TRY(cmeans_survey(e)); /* which checks them */
    *objective = 0;
    return label(e, (labelling){.labels = labels, .objective = objective});
}

/* Keeps the `most` largest distinct distances, in falling order, and returns how many there are. */
static int64_t keep_farthest(const cmeans_engine *e, const double *all, int64_t most,
                             int64_t *index, double *squared)
{
    int64_t count = 0;
    for (int64_t i = 0; i < e->n; i++) {
        if (!(all[i] > (count == most ? squared[count - 1] : 0))
            || (e->rows.weights && e->rows.weights[i] == 0))
            continue;
        int64_t at = count;
        while (at > 0 && squared[at - 1] < all[i]) at--;
        if (at > 0 && squared[at - 1] == all[i]) continue;
        count += count < most;
        memmove(squared + at + 1, squared + at, (size_t)(count - 1 - at) * sizeof *squared);
        memmove(index + at + 1, index + at, (size_t)(count - 1 - at) * sizeof *index);
        squared[at] = all[i];
        index[at] = i;
    }
    return count;
}

cmeans_status cmeans_farthest(cmeans_engine *e, int64_t *count, int64_t *index, double *squared)
{
    TRY(cm_check(e, count && *count > 0 && index && squared));
    double *all = NULL;
    const cmeans_status status =
        RESERVE(all, e->n) ? label(e, (labelling){.squared = all}) : CMEANS_ERROR_MEMORY;
    if (status == CMEANS_OK) *count = keep_farthest(e, all, *count, index, squared);
    cmeans_release(all);
    return status;
}
