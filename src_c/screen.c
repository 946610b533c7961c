/* Finding the nearest centre. A cheap screen with a proven margin decides most rows; the rest go on
 * to more precise arithmetic, in the end to the exact distance. */
#include "engine.h"

enum { SHARED_BYTES = 32 << 20, SPARE_BYTES_A_ROW = 8, FEATURES_FOR_PAIRS = 256 };

/* Rough cycles for a row that meets every centre. */
static double narrow_cycles(const cmeans_engine *e)
{
    const double d = (double)e->d, k = (double)e->k, lanes = e->kernel->lanes;
    return cm_prefers_lines(e) ? k * (0.62 * d / lanes + 1) + 0.55 * d + 10
                               : k * (0.55 * d + 1.3) / lanes + 0.8 * d + 8;
}

static double count_panels(const cmeans_engine *e)
{
    return (double)CEIL_DIV(e->k, 2 * e->kernel->lanes);
}

static double wide_cycles(const cmeans_engine *e)
{
    const double panels = count_panels(e);
    return (cm_sieve_pays(e, panels, 1) ? cm_sieve_cycles(e, panels, 1)
                                        : panels * cm_panel_cycles(e))
           + 35;
}

/* A query must code its rows. In a fit they are coded once, and the wide screen's finer bounds
 * spare it more of the work, but cost it more to keep. */
static bool prefers_wide(const cmeans_engine *e)
{
    const double d = (double)e->d, panels = count_panels(e), narrow = narrow_cycles(e);
    if (e->rows.missing || e->d < 6 || e->d > 1 << 16) return false;
    if (!e->fitting) return wide_cycles(e) + 0.7 * d < narrow;
    if (panels == 1) return wide_cycles(e) + 0.1 * d < narrow;
    return panels * (0.45 * cm_panel_cycles(e) + 6) + 0.1 * d + 65 < 0.8 * narrow;
}

/* By boxes, in groups of so many panels; with each row's share of sorting the centres. How many
 * groups a row meets grows fast with the features, and faster if it needs its runner-up. */
static double box_cycles(const cmeans_engine *e, double group_panels)
{
    const double d = (double)e->d, groups = ceil(count_panels(e) / group_panels);
    const double met = fmin(groups, pow(1.7, d) * (e->fitting ? 1.5 : 1));
    return groups * (1.7 * d + 5) / e->kernel->lanes + met * (group_panels * (1.5 * d + 4) + 3) + 55
           + (double)e->k * (e->fitting ? 40 : 350) / (double)e->n;
}

static int64_t box_panels(const cmeans_engine *e)
{
    int64_t panels = (int64_t)ceil(count_panels(e) / MOST_BOXES);
    while (box_cycles(e, (double)panels + 1) < box_cycles(e, (double)panels)) panels++;
    return panels;
}

static bool prefers_boxes(const cmeans_engine *e)
{
    if (e->sparse || e->rows.missing || e->d > 8 || e->k < 100) return false;
    const double other =
        prefers_wide(e) ? wide_cycles(e) * (e->fitting ? 0.7 : 1) : narrow_cycles(e);
    return box_cycles(e, (double)box_panels(e)) < other;
}

static int64_t cached_row_bytes(const cmeans_engine *e)
{
    return e->screen == WIDE ? cm_coded_bytes(e) : e->d * (int64_t)sizeof(float);
}

/* What the cache and the bounds of groups may take together, for each row. */
static int64_t row_allowance(const cmeans_engine *e)
{
    const int64_t input = e->options.low_memory ? 0 : e->row_cells * cmeans_type_size(e->rows.type);
    return (e->rows.row_starts ? 0 : input) + SPARE_BYTES_A_ROW + SHARED_BYTES / e->n;
}

static bool uses_cache(const cmeans_engine *e)
{
    /* Floats that are not in place get a plain copy, which serves the totals too. */
    const bool as_good = e->screen == NARROW && (e->single || (e->in_place && e->d < 4));
    return e->screen != NO_SCREEN && e->fitting && !e->sparse && !e->has_blanks && !as_good
           && cached_row_bytes(e) <= row_allowance(e) - SPARE_BYTES_A_ROW;
}

/* The plain copy of the rows gets the room that the cache and the bounds leave. */
cmeans_status cmeans_ready_copy(cmeans_engine *e)
{
    const int64_t taken =
        (uses_cache(e) ? cached_row_bytes(e) : 0) + e->bounds.room * (int64_t)sizeof(float);
    return cmeans_copy_rows(e, row_allowance(e) - SPARE_BYTES_A_ROW - taken);
}

cmeans_status cmeans_choose_screen(cmeans_engine *e, cm_pass pass)
{
    const cm_screen before = e->screen;
    e->panels.boxed = prefers_boxes(e);
    e->screen = e->sparse ? SPARSE : !e->panels.boxed && prefers_wide(e) ? WIDE : NARROW;
    e->tracking = false;
    e->bounds.kind = BY_ROW;
    if (e->screen != before) { /* what the other screen kept must make way */
        cmeans_release(e->cache), cmeans_release(e->bounds.lower);
        e->cache = NULL, e->bounds.lower = NULL, e->bounds.room = 0;
        e->cached = false;
    }
    if (e->panels.boxed) return cmeans_lay_out_boxes(e, box_panels(e));
    if (e->screen != WIDE) return CMEANS_OK;
    const int64_t lanes = e->kernel->lanes,
                  spare = row_allowance(e) - (uses_cache(e) ? cm_coded_bytes(e) : 0);
    const bool bounded = pass == FULL && e->k <= MOST_PAIRED_CENTERS;
    const int64_t most_bounds = bounded ? spare / (int64_t)sizeof(float) / 4 * 4 : 0;
    if (e->d >= FEATURES_FOR_PAIRS && most_bounds >= ROUND_UP(e->k, 2 * lanes))
        e->bounds.kind = BY_CENTER;
    else if (most_bounds > 0 && e->k > 2 * lanes) e->bounds.kind = BY_GROUP;
    return cmeans_lay_out_panels(e, e->bounds.kind == BY_GROUP ? most_bounds : 0);
}

/* Prepares the centres and the cache, and says what a job that calls cmeans_decide needs. The next
 * pass must cover every row if it finds a cache that is not `cached`; it then sets that. */
cmeans_status cmeans_ready_screen(cmeans_engine *e, cm_job *job)
{
    const size_t rows = (size_t)e->block_rows;
    if (e->screen == SPARSE) {
        job->row_cycles = (double)e->row_cells * (0.5 * (double)e->k + 4) + 4.0 * (double)e->k;
        job->scratch_bytes[CODES] = (size_t)cm_padded_k(e) * sizeof(double);
    } else if (e->screen == WIDE) {
        job->row_cycles = wide_cycles(e);
        job->scratch_bytes[TABLE] = rows * (size_t)cm_score_stride(e) * sizeof(float);
        job->scratch_bytes[TILES] = (size_t)e->panels.group_stride * sizeof(cm_group);
        job->scratch_bytes[CODES] = rows * (size_t)cm_coded_bytes(e);
        job->scratch_bytes[SPARE] = (size_t)(MAX_TILE * cm_coded_bytes(e));
        if (e->panels.sieved) job->scratch_bytes[BYTES] = rows * (size_t)cm_shortened_bytes(e);
        if (e->bounds.kind == BY_CENTER)
            job->scratch_bytes[PAIRS] = (size_t)cm_most_pairs(e) * PAIR_BYTES;
    } else {
        job->row_cycles =
            e->panels.boxed ? box_cycles(e, (double)e->panels.group_slots / (2 * e->kernel->lanes))
                            : narrow_cycles(e);
        job->scratch_bytes[TILES] = cm_tile_bytes(e);
    }
    if (e->copy) TRY(cmeans_ready_copy(e));
    if (uses_cache(e) && !e->cache) NEED(RESERVE(e->cache, e->n * cached_row_bytes(e)));
    TRY(cmeans_prepare(e, e->screen == SPARSE ? AS_COLUMNS
                          : e->screen == WIDE ? AS_PANELS
                                              : AS_FLOATS | AS_DOUBLES));
    if (e->panels.boxed) cmeans_fill_boxes(e);
    return CMEANS_OK;
}

/* Rows that floats could not decide are screened in doubles, and what is left is decided exactly.
 */
static cmeans_status settle_narrow(const cmeans_engine *e, cm_worker *worker, const int64_t *index,
                                   int count, cm_verdict *verdict)
{
    int place[MAX_BLOCK], unsure = 0;
    int64_t doubtful[MAX_BLOCK];
    for (int r = 0; r < count; r++)
        if (!(verdict->gap[r] > 0)) place[unsure] = r, doubtful[unsure++] = index[r];
    if (unsure == 0) return CMEANS_OK;

    cm_block block;
    cm_verdict second;
    cmeans_fetch(e, worker, doubtful, unsure, &block);
    e->kernel->real[false].narrow_screen(e, &e->frame, &block, worker->scratch[TILES], &second);
    for (int q = 0; q < unsure; q++) {
        if (!(second.gap[q] > 0)) {
            double squared;
            TRY(e->kernel->exact_nearest(e, block.row[q], &second.label[q], &squared));
            second.gap[q] = 0;
        }
        verdict->label[place[q]] = second.label[q];
        verdict->gap[place[q]] = second.gap[q];
        verdict->squared[place[q]] = second.squared[q];
    }
    return CMEANS_OK;
}

static cmeans_status decide_narrow(const cmeans_engine *e, cm_worker *worker, const int64_t *index,
                                   const cm_block *block, cm_verdict *verdict)
{
    const cm_frame *frame = e->cache ? &e->no_frame : &e->frame;
    const bool certain =
        (e->panels.boxed ? e->kernel->box_screen : e->kernel->real[true].narrow_screen)(
            e, frame, block, worker->scratch[TILES], verdict);
    return certain ? CMEANS_OK : settle_narrow(e, worker, index, block->count, verdict);
}

static cmeans_status decide_wide(const cmeans_engine *e, cm_worker *worker, cm_pass pass,
                                 const int64_t *index, const cm_block *coded, cm_verdict *verdict)
{
    if (pass != PRUNED || e->bounds.kind == BY_ROW)
        return e->kernel->wide_screen(e, worker, pass, index, coded, verdict);
    return (e->bounds.kind == BY_GROUP ? e->kernel->group_screen
                                       : e->kernel->pair_screen)(e, worker, index, coded, verdict);
}

/* Writes the rows as the screen reads them, and points the block there. */
static void transcribe(const cmeans_engine *e, cm_worker *worker, const int64_t *index, int count,
                       char *out, cm_block *block)
{
    const int64_t bytes = cached_row_bytes(e);
    bool any_blank = false;
    memset(block->blanks, false, (size_t)count);
    for (int r = 0, rows = e->in_place ? count : cm_part_rows(e); r < count; r += rows) {
        cm_block part;
        cmeans_fetch(e, worker, index + r, LESSER(rows, count - r), &part);
        if (e->screen == WIDE)
            e->kernel->encode(&e->frame, &part, e->d, worker->scratch[SPARE], out + r * bytes);
        else e->kernel->frame_rows(&e->frame, &part, e->d, (float *)(void *)(out + r * bytes));
        if (part.blank) memcpy(block->blanks + r, part.blank, (size_t)part.count), any_blank = true;
    }
    cmeans_point_at(out, bytes, NULL, count, block);
    if (any_blank) block->blank = block->blanks;
}

/* Labels the rows at `index`, which are consecutive unless the pass is pruned. Blank rows get -1.
 */
cmeans_status cmeans_decide(const cmeans_engine *e, cm_worker *worker, cm_pass pass,
                            const int64_t *index, int count, cm_verdict *verdict)
{
    verdict->distances = count * e->k;
    if (e->screen == SPARSE) return e->kernel->sparse_screen(e, worker, index, count, verdict);
    const int64_t bytes = cached_row_bytes(e);
    cm_block block;
    block.single = true;
    if (e->cached) cmeans_point_at(e->cache, bytes, index, count, &block);
    else if (e->cache) transcribe(e, worker, index, count, e->cache + index[0] * bytes, &block);
    else if (e->screen == WIDE) transcribe(e, worker, index, count, worker->scratch[CODES], &block);
    else cmeans_fetch(e, worker, index, count, &block);
    TRY(e->screen == WIDE ? decide_wide(e, worker, pass, index, &block, verdict)
                          : decide_narrow(e, worker, index, &block, verdict));
    for (int r = 0; block.blank && r < count; r++)
        if (block.blank[r]) verdict->label[r] = -1;
    return CMEANS_OK;
}
