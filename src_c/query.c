/* Tables of the rows against all the present centres. None of them needs a survey or a fit. */
#include "engine.h"

typedef struct {
    cm_question question;
    bool single;
    void *values;
    int32_t *labels;
} query;

/* Prepares the centres, and says what a job needs that fills the table of one tile at a time. */
cmeans_status cmeans_ready_table(cmeans_engine *e, bool single, cm_job *job)
{
    const size_t real = single ? sizeof(float) : sizeof(double);
    job->row_cycles = (double)(e->k * (e->row_cells + 12) + 8 * e->row_cells) * (double)real
                          / (e->sparse ? 16 : 64)
                      + 10;
    job->scratch_bytes[TABLE] = (size_t)(MAX_TILE * e->k) * real;
    if (e->sparse) job->scratch_bytes[CODES] = (size_t)cm_padded_k(e) * sizeof(double);
    else job->scratch_bytes[TILES] = cm_tile_bytes(e);
    return cmeans_prepare(e, e->sparse ? AS_COLUMNS : single ? AS_FLOATS : AS_DOUBLES);
}

static cmeans_status answer_slab(cmeans_engine *e, const cm_job *job, cm_worker *worker,
                                 int64_t first, int64_t last, void *partial)
{
    (void)partial;
    const query *q = job->context;
    const int64_t row_bytes = q->question == TWO_NEAREST ? 2 * 8 : e->k * (q->single ? 4 : 8);
    int64_t index[MAX_BLOCK];
    for (int count; (count = cm_next_rows(&first, last, e->block_rows, index));)
        TRY(e->kernel->real[q->single].answer(e, worker, index, count, q->question,
                                              (char *)q->values + index[0] * row_bytes,
                                              q->labels ? q->labels + 2 * index[0] : NULL));
    return CMEANS_OK;
}

static cmeans_status answer(cmeans_engine *e, query q)
{
    cm_job job = {.slab = answer_slab, .context = &q, .n_rows = e->n};
    TRY(cmeans_ready_table(e, q.single, &job));
    return cmeans_sweep(e, &job);
}

static cmeans_status check_table(const cmeans_engine *e, const void *table, cmeans_type type)
{
    return cm_check(e, table && (type == CMEANS_FLOAT32 || type == CMEANS_FLOAT64));
}

cmeans_status cmeans_distances(cmeans_engine *e, void *table, cmeans_type type)
{
    TRY(check_table(e, table, type));
    return answer(e, (query){DISTANCES, type == CMEANS_FLOAT32, table, NULL});
}

static cmeans_status one_hot_slab(cmeans_engine *e, const cm_job *job, cm_worker *worker,
                                  int64_t first, int64_t last, void *partial)
{
    (void)worker, (void)partial;
    const query *q = job->context;
    const int64_t k = e->k, size = q->single ? 4 : 8;
    for (int64_t i = first; i < last; i++) {
        void *row = memset((char *)q->values + i * k * size, 0, (size_t)(k * size));
        const int32_t label = q->labels[i];
        for (int64_t j = GREATER(label, 0); j < (label < 0 ? k : label + 1); j++) {
            if (q->single) ((float *)row)[j] = label < 0 ? NAN : 1;
            else ((double *)row)[j] = label < 0 ? NAN : 1;
        }
    }
    return CMEANS_OK;
}

cmeans_status cmeans_memberships(cmeans_engine *e, void *table, cmeans_type type)
{
    TRY(check_table(e, table, type));
    query q = {MEMBERSHIPS, type == CMEANS_FLOAT32, table, NULL};
    if (e->m > 1) return answer(e, q);
    const cm_job job = {
        .slab = one_hot_slab, .context = &q, .n_rows = e->n, .row_cycles = (double)e->k + 10};
    cmeans_status status =
        RESERVE(q.labels, e->n) ? cmeans_labels(e, q.labels) : CMEANS_ERROR_MEMORY;
    if (status == CMEANS_OK) status = cmeans_sweep(e, &job);
    cmeans_release(q.labels);
    return status;
}

cmeans_status cmeans_two_nearest(cmeans_engine *e, int32_t *labels, double *squared)
{
    TRY(cm_check(e, labels));
    return squared && e->k > 1 ? answer(e, (query){TWO_NEAREST, true, squared, labels})
                               : CMEANS_ERROR_ARGUMENT;
}
