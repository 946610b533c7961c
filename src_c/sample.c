/* A weighted sample that stands for all the rows. A row's chance is a blend of an equal share, its
 * share of its cluster's weight, and its share of J; its weight in the sample undoes that chance.
 * Draws are spread evenly along the rows, one in each stretch of equal total chance. */
#include "engine.h"

typedef struct {
    int32_t *labels; /* NULL without centres */
    float *squared;
    double *share; /* by centre: the expected draws for each unit of weight */
} guide;

static double weight_of(const cmeans_engine *e, const guide *g, int64_t i)
{
    return g->labels && g->labels[i] < 0 ? 0 : e->rows.weights ? e->rows.weights[i] : 1;
}

static int64_t draw_evenly(int64_t n, uint64_t seed, int64_t count, int64_t *index, double *weights)
{
    const int64_t length = n / count, longer = n % count;
    for (int64_t s = 0, start = 0, carry = 0; s < count; s++) {
        const int64_t size = length + ((carry += longer) >= count);
        carry -= (size - length) * count;
        index[s] = start + (int64_t)(cm_uniform(&seed) * (double)size);
        weights[s] = (double)size;
        start += size;
    }
    return count;
}

static int64_t draw_by_chance(const cmeans_engine *e, const guide *g, uint64_t seed, int64_t most,
                              int64_t *index, double *weights)
{
    const int64_t k = g->labels ? e->k : 1;
    double loss = 0;
    int64_t rows = 0, clusters = 0, count = 0;
    memset(g->share, 0, (size_t)k * sizeof *g->share);
    for (int64_t i = 0; i < e->n; i++) {
        const double weight = weight_of(e, g, i);
        if (weight == 0) continue;
        rows++;
        g->share[g->labels ? g->labels[i] : 0] += weight;
        if (g->labels) loss += weight * g->squared[i];
    }
    for (int64_t j = 0; j < k; j++) clusters += g->share[j] > 0;
    const double part = (double)(most - 1) / (loss > 0 ? 3 : 2),
                 by_loss = loss > 0 ? part / loss : 0;
    const double by_row = rows <= most ? 1 : part / (double)rows;
    for (int64_t j = 0; j < k; j++)
        g->share[j] = g->share[j] > 0 ? part / (double)clusters / g->share[j] : 0;

    double covered = 0, stretch = 0, next = cm_uniform(&seed);
    for (int64_t i = 0; i < e->n && count < most; i++) {
        const double weight = weight_of(e, g, i);
        if (weight == 0) continue;
        const double chance =
            by_row
            + weight * (g->labels ? g->share[g->labels[i]] + by_loss * g->squared[i] : *g->share);
        if (chance >= 1) {
            index[count] = i, weights[count++] = weight;
        } else if ((covered += chance) > next) {
            index[count] = i, weights[count] = 0;
            for (; covered > next; next = ++stretch + cm_uniform(&seed))
                weights[count] += weight / chance;
            count++;
        }
    }
    return count;
}

cmeans_status cmeans_sample(cmeans_engine *e, uint64_t seed, int64_t *count, int64_t *index,
                            double *weights)
{
    if (!e || !count || *count < 4 || !index || !weights) return CMEANS_ERROR_ARGUMENT;
    TRY(cmeans_survey(e));
    if (!e->k && !e->rows.weights && !e->has_blanks) {
        *count = draw_evenly(e->n, seed, LESSER(*count, e->n), index, weights);
        return CMEANS_OK;
    }
    const bool guided = e->k || e->has_blanks;
    if (guided && !e->k)
        TRY(cmeans_set_centers(e, e->summary.mean, 1)); /* to tell the blank rows */
    guide g = {0};
    cmeans_status status = CMEANS_ERROR_MEMORY;
    if (RESERVE(g.share, e->k + 1)
        && (!guided || (RESERVE(g.labels, e->n) && RESERVE(g.squared, e->n))))
        status = guided ? cmeans_label_roughly(e, g.labels, g.squared) : CMEANS_OK;
    if (status == CMEANS_OK) *count = draw_by_chance(e, &g, seed, *count, index, weights);
    cmeans_release(g.labels);
    cmeans_release(g.squared);
    cmeans_release(g.share);
    return status;
}
