/* Every kernel, step by step, against the textbook formulas in scalar doubles. */
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "samples.h"

static const shape SHAPES[] = {
    {"one row", 1, 3, 1, CMEANS_FLOAT64, 0},
    {"a few rows", 7, 2, 3, CMEANS_FLOAT32, 0},
    {"one feature", 3001, 1, 5, CMEANS_FLOAT64, 0},
    {"few features", 30011, 3, 7, CMEANS_FLOAT32, 0},
    {"few features, many centres", 2503, 2, 70, CMEANS_FLOAT64, WEIGHTS},
    {"boxes", 1500, 2, 601, CMEANS_FLOAT32, 0},
    {"pixels", 4099, 4, 9, CMEANS_UINT8, 0},
    {"ties, few features", 2001, 2, 6, CMEANS_FLOAT32, TIES},
    {"a table", 2050, 11, 5, CMEANS_FLOAT64, BY_COLUMN | SCALED},
    {"large integers", 700, 5, 4, CMEANS_INT64, BACKWARDS},
    {"many features", 1203, 67, 18, CMEANS_FLOAT32, 0},
    {"many features and centres", 1301, 33, 171, CMEANS_FLOAT64, WEIGHTS | BACKWARDS},
    {"many features, low memory", 900, 41, 70, CMEANS_INT16, LOW_MEMORY},
    {"more features than rows", 61, 1031, 13, CMEANS_FLOAT32, BY_COLUMN},
    {"a bound for each centre", 500, 259, 37, CMEANS_FLOAT32, WEIGHTS},
    {"the sieve, in two stretches", 400, 70, 200, CMEANS_FLOAT32, 0},
    {"ties, many features", 900, 24, 70, CMEANS_UINT8, TIES},
    {"cosine", 801, 48, 35, CMEANS_FLOAT32, COSINE | WEIGHTS},
    {"holes, few features", 3000, 3, 4, CMEANS_FLOAT32, HOLES},
    {"holes, many features", 1000, 37, 9, CMEANS_FLOAT64, HOLES | WEIGHTS | SCALED},
    {"sparse", 1500, 203, 6, CMEANS_FLOAT64, SPARSE | WEIGHTS},
    {"sparse, cosine", 600, 150, 19, CMEANS_FLOAT32, SPARSE | COSINE},
    {"sparse, few features", 1000, 40, 5, CMEANS_FLOAT32, SPARSE},
};
static const double FUZZIFIERS[] = {1, 2, 1.3};
#ifndef MOST_KERNELS /* for each shape, under a slow sanitizer: the fastest, and others in turn */
#define MOST_KERNELS 99
#endif
enum { HARD_STEPS = 10, FUZZY_STEPS = 2 };

typedef struct {
    int32_t *labels;
    double *squared, *memberships; /* n x k */
    double *next, objective;       /* a centre without rows is NaN */
} reference;

static void weigh_row(const double *squared, int64_t k, int32_t label, double m, double *u)
{
    const bool hard = m == 1, on_center = squared[label] == 0;
    double sum = 0;
    for (int64_t j = 0; j < k; j++)
        sum += u[j] = hard ? j == label : on_center ? squared[j] == 0 : pow(squared[label] / squared[j], 1 / (m - 1));
    for (int64_t j = 0; j < k; j++) u[j] /= sum;
}

/* Returns -1 for a row with no value. */
static int32_t measure_row(const double *x, const double *centers, int64_t k, int64_t d, double *squared)
{
    int32_t label = 0;
    bool blank = true;
    for (int32_t j = 0; j < k; j++) {
        for (int64_t f = 0; f < d; f++)
            if (!isnan(x[f])) squared[j] += (x[f] - centers[j * d + f]) * (x[f] - centers[j * d + f]), blank = false;
        if (squared[j] < squared[label]) label = j;
    }
    return blank ? -1 : label;
}

static reference textbook_step(const sample *s, const double *centers, double m)
{
    const int64_t n = s->shape.n, d = s->shape.d, k = s->shape.k;
    reference r = {room(n, sizeof(int32_t)), room(n * k, sizeof(double)), room(n * k, sizeof(double)),
                   room(k * d, sizeof(double)), 0};
    double *mass = room(k * d, sizeof *mass);
    for (int64_t i = 0; i < n; i++) {
        const double *x = s->plain + i * d;
        if ((r.labels[i] = measure_row(x, centers, k, d, r.squared + i * k)) < 0) continue;
        weigh_row(r.squared + i * k, k, r.labels[i], m, r.memberships + i * k);
        for (int64_t j = 0; j < k; j++) {
            if (r.memberships[i * k + j] == 0) continue;
            const double weight = s->weights[i] * pow(r.memberships[i * k + j], m);
            r.objective += weight * r.squared[i * k + j];
            for (int64_t f = 0; f < d; f++)
                if (!isnan(x[f])) r.next[j * d + f] += weight * x[f], mass[j * d + f] += weight;
        }
    }
    for (int64_t j = 0; j < k; j++) {
        double *center = r.next + j * d, norm = 0;
        for (int64_t f = 0; f < d; f++) center[f] /= mass[j * d + f], norm += center[f] * center[f];
        for (int64_t f = 0; s->rows.cosine && f < d; f++) center[f] /= sqrt(norm);
    }
    free(mass);
    return r;
}

static void free_reference(reference *r)
{
    free(r->labels), free(r->squared), free(r->memberships), free(r->next);
}

static bool near(double got, double want, double tolerance) { return fabs(got - want) <= tolerance; }

/* The reference sums in another order, so only an exact tie of whole numbers must fall its way. */
static void check_labels(cmeans_engine *engine, const sample *s, const reference *r)
{
    const int64_t n = s->shape.n, k = s->shape.k;
    int32_t *labels = room(n, sizeof *labels);
    double *own = room(n, sizeof *own);
    SUCCEEDS(cmeans_nearest(engine, labels, own));
    for (int64_t i = 0; i < n; i++) {
        CHECK(labels[i] < k && (labels[i] < 0) == (r->labels[i] < 0));
        if (labels[i] < 0) continue;
        const double least = r->squared[i * k + r->labels[i]], given = r->squared[i * k + labels[i]];
        CHECK(labels[i] == r->labels[i] || (least != floor(least) && near(given, least, 1e-14 * least)));
        CHECK(near(own[i], least, 1e-10 * least + 1e-28));
    }
    free(labels), free(own);
}

static double entry(const void *table, cmeans_type type, int64_t at)
{
    return type == CMEANS_FLOAT32 ? ((const float *)table)[at] : ((const double *)table)[at];
}

static void check_tables(cmeans_engine *engine, const sample *s, const reference *r, cmeans_type type, double radius)
{
    const int64_t cells = s->shape.n * s->shape.k;
    const size_t size = type == CMEANS_FLOAT32 ? sizeof(float) : sizeof(double);
    const double tolerance = type == CMEANS_FLOAT32 ? 2e-4 : 1e-9;
    void *distances = room(cells, size), *memberships = room(cells, size);
    SUCCEEDS(cmeans_distances(engine, distances, type));
    SUCCEEDS(cmeans_memberships(engine, memberships, type));
    for (int64_t at = 0; at < cells; at++) {
        const double distance = entry(distances, type, at), membership = entry(memberships, type, at);
        if (r->labels[at / s->shape.k] < 0) {
            CHECK(isnan(distance) && isnan(membership));
            continue;
        }
        CHECK(near(distance, sqrt(r->squared[at]), tolerance * radius));
        CHECK(near(membership, r->memberships[at], tolerance));
    }
    free(distances), free(memberships);
}

static cmeans_engine *create(const sample *s, const char *kernel, int n_threads, double m)
{
    const cmeans_options options = {.n_threads = n_threads, .kernel = kernel,
                                    .low_memory = (s->shape.traits & LOW_MEMORY) != 0};
    cmeans_engine *engine;
    SUCCEEDS(cmeans_create(&engine, &s->rows, &options));
    SUCCEEDS(cmeans_set_fuzzifier(engine, m));
    return engine;
}

/* An engine that has never fitted answers by other routes. */
static void check_queries(const sample *s, const char *kernel, double m, const double *centers, const reference *r,
                          double radius)
{
    cmeans_engine *engine = create(s, kernel, 3, m);
    SUCCEEDS(cmeans_set_centers(engine, centers, s->shape.k));
    check_labels(engine, s, r);
    double objective;
    SUCCEEDS(cmeans_appraise(engine, NULL, &objective));
    CHECK(near(objective, r->objective, 1e-10 * r->objective));
    check_tables(engine, s, r, CMEANS_FLOAT32, radius);
    check_tables(engine, s, r, CMEANS_FLOAT64, radius);
    cmeans_destroy(engine);
}

static void check_fit(const sample *s, const char *kernel, double m)
{
    const int64_t size = s->shape.k * s->shape.d;
    const double tolerance = m > 1 && s->shape.type == CMEANS_FLOAT32 ? 1e-4 : 1e-9;
    cmeans_engine *engine = create(s, kernel, 3, m), *alone = create(s, kernel, 1, m);
    cmeans_summary summary;
    SUCCEEDS(cmeans_summarize(engine, &summary));
    SUCCEEDS(cmeans_seed(engine, s->shape.k, 7));
    SUCCEEDS(cmeans_seed(alone, s->shape.k, 7));
    for (int steps_left = m == 1 ? HARD_STEPS : FUZZY_STEPS; steps_left--;) {
        reference r = textbook_step(s, cmeans_centers(engine), m);
        check_labels(engine, s, &r);
        if (steps_left % 4 == 0) { /* not always, since it refreshes the running totals */
            double objective, same;
            SUCCEEDS(cmeans_objective(engine, &objective));
            SUCCEEDS(cmeans_objective(alone, &same));
            CHECK(near(objective, r.objective, 1e-10 * r.objective) && objective == same);
        }
        if (!steps_left) check_queries(s, kernel, m, cmeans_centers(engine), &r, summary.radius);

        const cmeans_status status = cmeans_step(engine, 0);
        CHECK(status >= CMEANS_OK && status == cmeans_step(alone, 0));
        const double *centers = cmeans_centers(engine);
        CHECK(memcmp(centers, cmeans_centers(alone), (size_t)size * sizeof *centers) == 0);
        for (int64_t at = 0; at < size; at++)
            CHECK(isnan(r.next[at]) ? isfinite(centers[at]) : near(centers[at], r.next[at], tolerance * summary.radius));
        free_reference(&r);
    }
    cmeans_destroy(engine), cmeans_destroy(alone);
}

/* Late passes look at few rows: the bounds must still hold when the run ends. */
static void check_convergence(const sample *s, const char *kernel)
{
    cmeans_engine *engine = create(s, kernel, 3, 1);
    cmeans_status status;
    SUCCEEDS(cmeans_seed(engine, s->shape.k, 11));
    while ((status = cmeans_step(engine, 0)) == CMEANS_MOVING) {}
    CHECK(status == CMEANS_OK);
    const double *centers = cmeans_centers(engine);
    reference r = textbook_step(s, centers, 1);
    check_labels(engine, s, &r);
    for (int64_t at = 0; at < s->shape.k * s->shape.d; at++)
        CHECK(isnan(r.next[at]) || near(centers[at], r.next[at], 1e-9 * (1 + fabs(r.next[at]))));
    free_reference(&r);
    cmeans_destroy(engine);
}

int main(void)
{
    int fits = 0, n_kernels = 0;
    while (cmeans_kernel(n_kernels)) n_kernels++;
    for (int i = 0; i < COUNT(SHAPES); i++) {
        sample s = make_sample(SHAPES[i]);
        for (int turn = 0; turn < MOST_KERNELS && turn < n_kernels; turn++) {
            const char *kernel = cmeans_kernel(turn ? 1 + (turn + i) % (n_kernels - 1) : 0);
            for (int j = 0; j < COUNT(FUZZIFIERS); j++, fits++) {
                fprintf(stderr, "%s, %s, m = %g\n", kernel, s.shape.name, FUZZIFIERS[j]);
                check_fit(&s, kernel, FUZZIFIERS[j]);
                if (FUZZIFIERS[j] == 1) check_convergence(&s, kernel);
            }
        }
        free_sample(&s);
    }
    CHECK(fits > 0);
    return 0;
}
