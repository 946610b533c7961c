/* Running a job over the rows. The slabs follow from the job's shape alone and their results are
 * merged in order, so the number of threads cannot change a bit. */
#include "engine.h"

#define SHORTEST_SLAB_CYCLES 6e4 /* worth handing to another thread */
#define LONGEST_SLAB_CYCLES 1e8  /* soon enough to notice an interrupt */
#define CYCLES_WORTH_A_TEAM 8e5  /* over all jobs so far: threads take time to start and end */
enum { USUAL_SLABS = 64, PARTIALS_BYTES = 16 << 20, BAND_BYTES = 64 << 10 };

/* As many slabs as have room for their results at one time. */
typedef struct {
    cmeans_engine *engine;
    const cm_job *job;
    int64_t slab_rows, first_slab, count, bands;
    size_t partial_bytes;
} wave;

cmeans_status cmeans_equip(cmeans_engine *e, cm_worker *worker, const size_t *scratch_bytes)
{
    for (int s = 0; s < N_SCRATCH; s++) {
        const size_t bytes = s == STAGE      ? cmeans_stage_bytes(e)
                             : scratch_bytes ? scratch_bytes[s]
                                             : 0;
        if (bytes) NEED(worker->scratch[s] = cmeans_reserve(worker->scratch[s], bytes));
    }
    return CMEANS_OK;
}

cmeans_status cmeans_poll(cmeans_engine *e)
{
    if (!e->options.interrupted) return CMEANS_OK;
    const double now = cmeans_seconds();
    if (now < e->next_poll) return CMEANS_OK;
    const bool first = e->next_poll == 0;
    e->next_poll = now + 0.05;
    return !first && e->options.interrupted(e->options.context) ? CMEANS_ERROR_INTERRUPTED
                                                                : CMEANS_OK;
}

static int run_slab(void *context, int64_t task, int member)
{
    const wave *w = context;
    cmeans_engine *e = w->engine;
    if (member == 0) TRY(cmeans_poll(e));
    const int64_t first = (w->first_slab + task) * w->slab_rows;
    return w->job->slab(e, w->job, e->workers + member, first,
                        LESSER(first + w->slab_rows, w->job->n_rows),
                        e->partials + (size_t)task * w->partial_bytes);
}

/* A band of centres is few enough to stay in cache while each slab adds to it. */
static int merge_band(void *context, int64_t band, int member)
{
    (void)member;
    const wave *w = context;
    cmeans_engine *e = w->engine;
    for (int64_t s = 0; s < w->count; s++)
        w->job->merge_cells(e, e->partials + (size_t)s * w->partial_bytes, band * e->k / w->bands,
                            (band + 1) * e->k / w->bands);
    return CMEANS_OK;
}

static int64_t slab_rows(const cm_job *job)
{
    double rows =
        GREATER((double)job->n_rows / USUAL_SLABS, SHORTEST_SLAB_CYCLES / job->row_cycles);
    rows = LESSER(rows, LONGEST_SLAB_CYCLES / job->row_cycles);
    const int64_t whole = GREATER((int64_t)rows + 1, job->least_slab);
    return whole > MAX_BLOCK / 2 ? ROUND_UP(whole, MAX_BLOCK) : ROUND_UP(whole, SEED_CHUNK);
}

cmeans_status cmeans_sweep(cmeans_engine *e, const cm_job *job)
{
    wave w = {.engine = e,
              .job = job,
              .slab_rows = slab_rows(job),
              .partial_bytes = ROUND_UP(job->partial_bytes + 1, 128)};
    const int64_t n_slabs = CEIL_DIV(job->n_rows, w.slab_rows);
    if (n_slabs > 1) e->shareable_cycles += (double)job->n_rows * job->row_cycles;
    const bool shared =
        e->options.n_threads > 1 && n_slabs > 1 && e->shareable_cycles > CYCLES_WORTH_A_TEAM;
    const int threads = shared ? e->options.n_threads : 1;
    if (shared && !e->team) TRY(cmeans_team_start(&e->team, threads));
    for (int t = 0; t < threads; t++) TRY(cmeans_equip(e, e->workers + t, job->scratch_bytes));
    const int64_t room =
        GREATER((int64_t)(PARTIALS_BYTES / w.partial_bytes) / threads, 1) * threads;
    const int64_t wave_slabs = shared ? LESSER(room, n_slabs) : 1;
    NEED(RESERVE(e->partials, (size_t)wave_slabs * w.partial_bytes));
    w.bands = shared ? LESSER((int64_t)(w.partial_bytes / BAND_BYTES) + 1, e->k) : 1;

    for (; w.first_slab < n_slabs; w.first_slab += wave_slabs) {
        w.count = LESSER(wave_slabs, n_slabs - w.first_slab);
        TRY(shared ? cmeans_team_run(e->team, run_slab, &w, w.count) : run_slab(&w, 0, 0));
        for (int64_t s = 0; job->merge && s < w.count; s++)
            job->merge(e, job, e->partials + (size_t)s * w.partial_bytes);
        if (job->merge_cells)
            TRY(w.bands > 1 ? cmeans_team_run(e->team, merge_band, &w, w.bands)
                            : merge_band(&w, 0, 0));
    }
    return CMEANS_OK;
}
