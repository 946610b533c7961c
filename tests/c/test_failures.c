/* Each allocation and each start of a thread fails in turn: an error code, no leak, no crash.
 * The core reaches the system through one file, which is compiled here with those calls replaced. */
#define _GNU_SOURCE
#include <math.h>
#include <string.h>

#include "samples.h"

static long countdown, blocks_held, threads_running;
static cmeans_status injected;

static int is_due(cmeans_status error)
{
    if (--countdown != 0) return 0;
    injected = error;
    return 1;
}

static void *failing_malloc(size_t bytes) { return is_due(CMEANS_ERROR_MEMORY) ? NULL : (blocks_held++, malloc(bytes)); }
static void counted_free(void *block) { blocks_held--, free(block); }

#ifdef _WIN32
#include <windows.h>
#define CreateThread(...) (is_due(CMEANS_ERROR_THREAD) ? NULL : (threads_running++, CreateThread(__VA_ARGS__)))
#define CloseHandle(thread) (threads_running--, CloseHandle(thread))
#else
#include <pthread.h>
#define pthread_create(...) (is_due(CMEANS_ERROR_THREAD) ? 1 : (threads_running++, pthread_create(__VA_ARGS__)))
#define pthread_join(...) (threads_running--, pthread_join(__VA_ARGS__))
#endif
#define malloc failing_malloc
#define free counted_free
#include "../../src_c/system.c"
#undef malloc
#undef free

static const shape SHAPES[] = {
    {"few features", 20000, 2, 3, CMEANS_UINT8, 0},
    {"many features", 300, 48, 48, CMEANS_FLOAT32, WEIGHTS},
    {"holes", 3000, 9, 12, CMEANS_FLOAT64, HOLES},
    {"sparse", 3000, 100, 12, CMEANS_FLOAT64, SPARSE | COSINE},
#ifdef __OPTIMIZE__ /* under a sanitizer, these would take minutes */
    {"boxes", 2000, 1, 400, CMEANS_FLOAT64, BY_COLUMN | SCALED},
    {"the sieve and a bound for each centre", 260, 256, 130, CMEANS_FLOAT32, 0},
#endif
};

#define TRY(call)                     \
    do {                              \
        cmeans_status tried = (call); \
        if (tried < 0) return tried;  \
    } while (0)

typedef struct {
    int32_t *labels;
    int64_t *index;
    double *values, *start;
} buffers;

static cmeans_status ask_everything(cmeans_engine *engine, const buffers *b)
{
    int64_t count = 5;
    TRY(cmeans_appraise(engine, b->labels, b->values));
    TRY(cmeans_objective(engine, b->values));
    TRY(cmeans_nearest(engine, b->labels, b->values));
    TRY(cmeans_memberships(engine, b->values, CMEANS_FLOAT32));
    TRY(cmeans_distances(engine, b->values, CMEANS_FLOAT64));
    TRY(cmeans_two_nearest(engine, b->labels, b->values));
    TRY(cmeans_farthest(engine, &count, b->index, b->values));
    TRY(cmeans_read(engine, b->index, count, b->values));
    TRY(cmeans_read_cells(engine, 0, &count, b->index, b->values));
    count = 50;
    TRY(cmeans_sample(engine, 1, &count, b->index, b->values));
    TRY(cmeans_get_totals(engine, b->values));
    return cmeans_set_totals(engine, b->values);
}

static cmeans_status use_everything(cmeans_engine *engine, const shape *s, const buffers *b)
{
    TRY(cmeans_set_centers(engine, b->start, s->k - 1));
    TRY(cmeans_labels(engine, b->labels));
    TRY(cmeans_seed(engine, s->k, 3));
    TRY(cmeans_step(engine, 0));
    for (int64_t j = 0; j < s->k; j++) b->index[j] = s->k - 1 - j;
    TRY(cmeans_renumber(engine, b->index));
    TRY(cmeans_move_centers(engine, b->start));
    TRY(cmeans_step(engine, 0));
    cmeans_rest(engine);
    TRY(ask_everything(engine, b));
    TRY(cmeans_set_fuzzifier(engine, 2));
    TRY(cmeans_step(engine, 0));
    return cmeans_objective(engine, b->values);
}

/* J after one hard and one fuzzy step. */
static double start_again(cmeans_engine *engine, const shape *s, const buffers *b)
{
    double objective;
    SUCCEEDS(cmeans_set_centers(engine, b->start, s->k));
    for (int m = 1; m <= 2; m++) {
        SUCCEEDS(cmeans_set_fuzzifier(engine, m));
        SUCCEEDS(cmeans_step(engine, 0));
    }
    SUCCEEDS(cmeans_objective(engine, &objective));
    return objective;
}

/* Returns how many of the failures were starts of threads. */
static long fail_in_turn(const sample *s, const buffers *b)
{
    const shape *shape = &s->shape;
    const cmeans_options options = {.n_threads = 3};
    cmeans_engine *engine;
    countdown = 0;
    SUCCEEDS(cmeans_create(&engine, &s->rows, &options));
    SUCCEEDS(cmeans_seed(engine, shape->k, 0));
    memcpy(b->start, cmeans_centers(engine), (size_t)(shape->k * shape->d) * sizeof(double));
    memcpy(b->start, b->start + shape->d, (size_t)shape->d * sizeof(double)); /* leaves a cluster empty */
    const double expected = start_again(engine, shape, b);
    cmeans_destroy(engine);

    long turn = 0, threads_failed = 0;
    do {
        countdown = ++turn;
        injected = CMEANS_OK;
        cmeans_status status = cmeans_create(&engine, &s->rows, &options);
        CHECK((status == CMEANS_OK) == (engine != NULL));
        if (engine) status = use_everything(engine, shape, b);
        if (status != injected) fprintf(stderr, "%s, call %ld: %s\n", shape->name, turn, cmeans_message(status));
        CHECK(status == injected);
        threads_failed += injected == CMEANS_ERROR_THREAD;
        countdown = 0;
        if (engine) CHECK(fabs(start_again(engine, shape, b) - expected) <= 1e-5 * expected);
        cmeans_destroy(engine);
        CHECK(blocks_held == 0 && threads_running == 0);
    } while (injected != CMEANS_OK);
    printf("%s: %ld allocations and %ld thread starts failed\n", shape->name, turn - 1 - threads_failed, threads_failed);
    CHECK(turn > 20);
    return threads_failed;
}

int main(void)
{
    long threads_failed = 0;
    for (int i = 0; i < COUNT(SHAPES); i++) {
        const int64_t n = SHAPES[i].n, d = SHAPES[i].d, k = SHAPES[i].k;
        sample s = make_sample(SHAPES[i]);
        buffers b = {room(2 * n, sizeof(int32_t)), room(n + d, sizeof(int64_t)), room((n + 3 * d) * k, sizeof(double)),
                     room(k * d, sizeof(double))};
        threads_failed += fail_in_turn(&s, &b);
        free(b.labels), free(b.index), free(b.values), free(b.start);
        free_sample(&s);
    }
    CHECK(threads_failed >= 4);
    return 0;
}
