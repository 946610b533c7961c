/* Setting, moving and renumbering the centres, and keeping the kernels' forms of them fresh. */
#include "engine.h"

int64_t cmeans_n_centers(const cmeans_engine *e) { return e ? e->k : 0; }
const double *cmeans_centers(const cmeans_engine *e) { return e && e->k ? e->centers : NULL; }

double cmeans_squared_distance(const cmeans_engine *e, const double *a, const double *b)
{
    return e->kernel->exact(a, false, b, e->d, e->rows.missing);
}

void cmeans_fill_holes(const cmeans_engine *e, double *row)
{
    for (int64_t f = 0; e->rows.missing && f < e->d; f++)
        if (isnan(row[f])) row[f] = e->summary.mean[f];
}

static cmeans_status check_centers(const cmeans_engine *e, const double *centers, int64_t k)
{
    if (!e || !centers || k < 1 || k > INT32_MAX / 2) return CMEANS_ERROR_ARGUMENT;
    if (isfinite(e->kernel->dot(centers, centers, k * e->d))) return CMEANS_OK;
    for (int64_t i = 0; i < k * e->d; i++)
        if (!isfinite(centers[i])) return CMEANS_ERROR_NOT_FINITE;
    return CMEANS_OK;
}

/* Leaves a centre that has unit length already as it is, to the bit. */
static void keep_on_sphere(const cmeans_engine *e, double *center)
{
    if (e->rows.cosine && fabs(e->kernel->dot(center, center, e->d) - 1) > 0x1p-46)
        cmeans_normalize(e, center, e->d);
}

cmeans_status cmeans_set_centers(cmeans_engine *e, const double *centers, int64_t k)
{
    TRY(check_centers(e, centers, k));
    e->k = 0;
    NEED(RESERVE(e->centers, k * e->d) && RESERVE(e->stale, k) && RESERVE(e->bounds.moved, k));
    memmove(e->centers, centers, (size_t)(k * e->d) * sizeof *centers);
    for (int64_t j = 0; j < k; j++) keep_on_sphere(e, e->centers + j * e->d);
    memset(e->stale, ALL_FORMS, (size_t)k);
    e->k = k;
    e->framed = e->surveyed;
    cmeans_start_run(e);
    return CMEANS_OK;
}

/* Moves one centre, and brings its share of J along without a look at its rows. */
void cmeans_place_center(cmeans_engine *e, int64_t j, const double *target)
{
    const int64_t d = e->d;
    double *center = e->centers + j * d;
    if (memcmp(center, target, (size_t)d * sizeof *center) == 0) return;
    if (e->tracking) {
        const double *sums = e->totals + j * e->stride;
        double *trailing = cm_trailing(e, e->totals, j), squared;
        const double gain = e->kernel->gain(center, target, sums, e->rows.missing ? sums + d : NULL,
                                            trailing[WEIGHT], d, &squared);
        if (trailing[COUNT] > 0) trailing[LOSS] -= gain;
        e->bounds.moved[j] += sqrt(squared) + DBL_MIN;
    }
    memcpy(center, target, (size_t)d * sizeof *center);
    e->stale[j] = ALL_FORMS;
    e->assigned = false;
}

cmeans_status cmeans_move_centers(cmeans_engine *e, const double *centers)
{
    TRY(cm_check(e, true));
    TRY(check_centers(e, centers, e->k));
    for (int64_t j = 0; j < e->k; j++) {
        memcpy(e->spare_center, centers + j * e->d, (size_t)e->d * sizeof *centers);
        keep_on_sphere(e, e->spare_center);
        cmeans_place_center(e, j, e->spare_center);
        if (e->tracking) e->pending[j] = true;
    }
    e->framed = e->surveyed;
    e->watch.revisits = 0;
    return CMEANS_OK;
}

static void permute(void *array, size_t item_bytes, const int64_t *order, int64_t k, char *spare)
{
    memcpy(spare, array, (size_t)k * item_bytes);
    for (int64_t j = 0; j < k; j++)
        memcpy((char *)array + (size_t)j * item_bytes, spare + (size_t)order[j] * item_bytes,
               item_bytes);
}

cmeans_status cmeans_renumber(cmeans_engine *e, const int64_t *order)
{
    TRY(cm_check(e, order));
    const int64_t k = e->k;
    const size_t scratch[N_SCRATCH] = {[SPARE] = (size_t)(k * e->stride) * sizeof(double),
                                       [CODES] = (size_t)k * sizeof(int32_t)};
    TRY(cmeans_equip(e, e->workers, scratch));
    char *spare = e->workers->scratch[SPARE];
    int32_t *number = e->workers->scratch[CODES];
    memset(number, -1, scratch[CODES]);
    for (int64_t j = 0; j < k; j++) {
        if (order[j] < 0 || order[j] >= k || number[order[j]] >= 0) return CMEANS_ERROR_ARGUMENT;
        number[order[j]] = (int32_t)j;
    }
    permute(e->centers, (size_t)e->d * sizeof(double), order, k, spare);
    memset(e->stale, ALL_FORMS, (size_t)k);
    e->assigned =
        false; /* a tied row may now belong elsewhere; its bounds have it looked at again */
    e->watch.revisits = 0;
    if (!e->tracking) return CMEANS_OK;
    permute(e->totals, (size_t)e->stride * sizeof(double), order, k, spare);
    permute(e->peak, 2 * sizeof(double), order, k, spare);
    permute(e->pending, sizeof(bool), order, k, spare);
    permute(e->bounds.moved, sizeof(double), order, k, spare);
    permute(e->bounds.threat, sizeof(float), order, k, spare);
    permute(e->bounds.travel, sizeof(float), order, k, spare);
    for (int64_t i = 0; i < e->n; i++) e->labels[i] = number[e->labels[i]];
    if (e->screen != WIDE && !e->panels.boxed) return CMEANS_OK;
    permute(e->panels.slot_of, sizeof(int32_t), order, k, spare);
    for (int32_t j = 0; j < k; j++) e->panels.center_in[e->panels.slot_of[j]] = j;
    return CMEANS_OK;
}

/* Transposes eight centres at a time: one cache line of each column. */
static void write_columns(cmeans_engine *e)
{
    const int64_t d = e->d, padded = cm_padded_k(e);
    for (int64_t first = 0; first < e->k; first += 8) {
        const int count = (int)LESSER(8, e->k - first);
        int stale = 0;
        for (int l = 0; l < count; l++) stale |= e->stale[first + l];
        if (!(stale & AS_COLUMNS)) continue;
        const double *centers = e->centers + first * d;
        for (int64_t f = 0; f < d; f++)
            for (int l = 0; l < 8; l++)
                e->columns[f * padded + first + l] = l < count ? centers[l * d + f] : 0;
        for (int l = 0; l < count; l++)
            cm_column_norms(e)[first + l] = e->kernel->dot(centers + l * d, centers + l * d, d);
    }
}

cmeans_status cmeans_prepare(cmeans_engine *e, int forms)
{
    if (!e->framed) TRY(cmeans_frame_query(e));
    if (forms & AS_FLOATS) NEED(RESERVE(e->centers32, e->k * (e->d + 1)));
    if (forms & AS_DOUBLES) NEED(RESERVE(e->centers64, e->k * (e->d + 1)));
    if (forms & AS_PANELS) TRY(cmeans_encode_panels(e));
    if (forms & AS_COLUMNS) {
        NEED(RESERVE(e->columns, cm_padded_k(e) * (e->d + 1)));
        write_columns(e);
    }
    for (int64_t j = 0; j < e->k; j++) {
        if (e->stale[j] & forms & AS_FLOATS) e->kernel->real[true].frame_center(e, j);
        if (e->stale[j] & forms & AS_DOUBLES) e->kernel->real[false].frame_center(e, j);
        e->stale[j] &= (uint8_t)~forms;
    }
    return CMEANS_OK;
}
