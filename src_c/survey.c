/* One look at all the rows before a fit: are they sound, where do they lie, and which frame suits.
 */
#include "engine.h"

enum { PROBES = 27 };

/* The origin is a median of medians of three, of `count` (a power of 3) probes: cheap, and deaf to
 * a few wild values. `probes` is count x d, and is overwritten. */
static void set_origin(cmeans_engine *e, double *probes, int count)
{
    for (int64_t cells = count / 3 * e->d; count > 1; count /= 3, cells /= 3)
        e->kernel->medians(probes, cells);
    for (int64_t f = 0; f < e->d; f++) {
        const double origin = isfinite(probes[f]) ? probes[f] : 0;
        e->frame.origin32[f] = fabs(origin) < FLT_MAX ? (float)origin : 0;
        e->frame.origin[f] = e->single ? e->frame.origin32[f] : origin;
    }
}

static cmeans_status reserve_probes(cmeans_engine *e)
{
    return cmeans_equip(
        e, e->workers,
        (size_t[N_SCRATCH]){[TILES] = e->sparse ? 0 : (size_t)(PROBES * e->d) * sizeof(double)});
}

/* Brings `reach` to about 2^30: a float then holds the squares of values 2^20 times as large, and
 * of differences 2^80 times as small. */
static void set_unit(cmeans_engine *e, double reach)
{
    const int most = e->single ? 120 : 500,
              exponent = reach > 0 && isfinite(reach) ? 30 - ilogb(reach) : 0;
    e->frame.unit = ldexp(1, GREATER(LESSER(exponent, most), -most));
    e->framed = true;
    if (e->k) memset(e->stale, ALL_FORMS, (size_t)e->k);
}

/* A probe that is a hole or weighs nothing repeats another. */
static cmeans_status frame_rows(cmeans_engine *e)
{
    TRY(reserve_probes(e));
    const int64_t d = e->d;
    double *probes = e->workers->scratch[TILES];
    int64_t index[PROBES];
    for (int i = 0; i < PROBES; i++) index[i] = (int64_t)(cm_mix((uint64_t)i + 1) % (uint64_t)e->n);
    TRY(cmeans_read(e, index, PROBES, probes));
    for (int64_t f = 0; (e->rows.weights || e->rows.missing || e->rows.cosine) && f < d; f++) {
        double usable = 0;
        for (int i = 0; i < 2 * PROBES; i++) {
            double *x = probes + i % PROBES * d + f;
            if (!isnan(*x) && !(e->rows.weights && e->rows.weights[index[i % PROBES]] == 0))
                usable = *x;
            else if (i >= PROBES) *x = usable;
        }
    }
    set_origin(e, probes, PROBES);
    return CMEANS_OK;
}

/* Without a survey the origin comes from the centres, so that a row's answer does not depend on the
 * rows beside it. Rows decide only the unit, and only when the centres all but coincide. */
cmeans_status cmeans_frame_query(cmeans_engine *e)
{
    TRY(reserve_probes(e));
    const int64_t d = e->d;
    const int count = e->k > 9 ? PROBES : e->k > 3 ? 9 : 3;
    double *probes = e->workers->scratch[TILES], reach = 0, row_reach = INFINITY;
    for (int i = 0; !e->sparse && i < count; i++)
        memcpy(probes + i * d, e->centers + i * e->k / count * d, (size_t)d * sizeof *probes);
    if (!e->sparse) set_origin(e, probes, count);
    for (int64_t j = 0; j < e->k; j++)
        reach = fmax(e->kernel->reach(e->centers + j * d, e->frame.origin, d), reach);
    for (int64_t r = 0; r < 3; r++) {
        const int64_t i = r * (e->n - 1) / 2;
        TRY(cmeans_read(e, &i, 1, e->spare_center));
        row_reach = fmin(e->kernel->reach(e->spare_center, e->frame.origin, d), row_reach);
    }
    set_unit(e, GREATER(reach, row_reach));
    return CMEANS_OK;
}

/* A slab's facts: N_FACTS for each column, then these. */
enum { ROWS_WEIGHT, HEAVIEST, BLANKS, BAD_WEIGHTS, N_ROW_FACTS };

static void clear_facts(const cmeans_engine *e, double *facts)
{
    memset(facts, 0, (size_t)(e->d * N_FACTS + N_ROW_FACTS) * sizeof *facts);
    for (int64_t f = 0; f < e->d; f++, facts += N_FACTS)
        facts[FACT_LEAST] = INFINITY, facts[FACT_MOST] = -INFINITY;
}

static void note_row(double *row_facts, double weight, bool blank)
{
    row_facts[ROWS_WEIGHT] += weight;
    row_facts[HEAVIEST] = GREATER(weight, row_facts[HEAVIEST]);
    row_facts[BLANKS] += blank;
    row_facts[BAD_WEIGHTS] += !(weight >= 0);
}

static void survey_sparse_row(const cm_sparse_row *row, double *facts)
{
    for (int64_t at = 0; at < row->count; at++) {
        double *column = facts + row->column[at] * N_FACTS;
        const double x = row->value[at];
        column[FACT_HOLES] += x * 0;
        if (row->weight == 0) continue;
        column[FACT_WEIGHT] += row->weight;
        column[FACT_SUM] += row->weight * x;
        column[FACT_SQUARES] += row->weight * x * x;
        column[FACT_LEAST] = LESSER(x, column[FACT_LEAST]);
        column[FACT_MOST] = GREATER(x, column[FACT_MOST]);
    }
}

static cmeans_status survey_slab(cmeans_engine *e, const cm_job *job, cm_worker *worker,
                                 int64_t first, int64_t last, void *partial)
{
    (void)job;
    double *facts = partial, *row_facts = facts + e->d * N_FACTS;
    clear_facts(e, facts);
    for (; e->sparse && first < last; first++) {
        const cm_sparse_row row = cmeans_sparse_row(e, worker, first);
        survey_sparse_row(&row, facts);
        note_row(row_facts, row.weight, row.blank);
    }
    int64_t index[MAX_BLOCK];
    for (int count; (count = cm_next_rows(&first, last, cm_part_rows(e), index));) {
        cm_block block;
        cmeans_fetch(e, worker, index, count, &block);
        e->kernel->survey(e, &block, worker->scratch[TILES], facts);
        for (int r = 0; block.weight && r < count; r++)
            note_row(row_facts, block.weight[r], block.blank && block.blank[r]);
        if (!block.weight) row_facts[ROWS_WEIGHT] += count, row_facts[HEAVIEST] = 1;
    }
    return CMEANS_OK;
}

static void merge_facts(cmeans_engine *e, const cm_job *job, void *partial)
{
    double *all = job->context, *part = partial;
    for (int64_t f = 0; f < e->d; f++, all += N_FACTS, part += N_FACTS)
        for (int i = 0; i < N_FACTS; i++)
            all[i] = i == FACT_LEAST  ? LESSER(part[i], all[i])
                     : i == FACT_MOST ? GREATER(part[i], all[i])
                                      : all[i] + part[i];
    for (int i = 0; i < N_ROW_FACTS; i++)
        all[i] = i == HEAVIEST ? GREATER(part[i], all[i]) : all[i] + part[i];
}

static cmeans_status conclude(cmeans_engine *e, const double *facts, double *columns)
{
    const int64_t d = e->d;
    const double *row_facts = facts + d * N_FACTS, total = row_facts[ROWS_WEIGHT];
    double *weight = columns, *mean = weight + d, *variance = mean + d, *least = variance + d,
           *most = least + d;
    if (row_facts[BAD_WEIGHTS] || !isfinite(total)) return CMEANS_ERROR_WEIGHTS;
    double holes = 0, spread = 0, reach = 0, magnitude = 0;
    for (int64_t f = 0; f < d; f++, facts += N_FACTS) {
        const bool has_zeros = e->sparse && facts[FACT_WEIGHT] < total;
        least[f] = has_zeros ? LESSER(facts[FACT_LEAST], 0) : facts[FACT_LEAST];
        most[f] = has_zeros ? GREATER(facts[FACT_MOST], 0) : facts[FACT_MOST];
        weight[f] = e->sparse ? total : facts[FACT_WEIGHT];
        const double offset = weight[f] > 0 ? facts[FACT_SUM] / weight[f] : 0;
        mean[f] = e->frame.origin[f] + offset;
        variance[f] =
            least[f] < most[f] ? fmax(facts[FACT_SQUARES] / weight[f] - offset * offset, 0) : 0;
        holes += facts[FACT_HOLES];
        spread += variance[f] * (weight[f] / total);
        const double farthest =
            GREATER(most[f] - e->frame.origin[f], e->frame.origin[f] - least[f]);
        const double largest = GREATER(most[f], -least[f]);
        reach = GREATER(farthest, reach);
        magnitude = GREATER(largest, magnitude);
    }
    e->summary = (cmeans_summary){weight, mean, variance, least, most, sqrt(spread), holes > 0};
    if (isnan(holes)) return CMEANS_ERROR_NOT_FINITE;
    if (total == 0) return row_facts[BLANKS] > 0 ? CMEANS_ERROR_BLANK : CMEANS_ERROR_WEIGHTS;
    if (magnitude > (e->single ? 0x1p100 : 0x1p400) || (magnitude > 0 && magnitude < 0x1p-400))
        return CMEANS_ERROR_RANGE;
    e->heaviest = row_facts[HEAVIEST];
    e->has_blanks = row_facts[BLANKS] > 0;
    set_unit(e, reach);
    e->surveyed = true;
    return CMEANS_OK;
}

cmeans_status cmeans_survey(cmeans_engine *e)
{
    if (e->surveyed) return CMEANS_OK;
    const int64_t d = e->d, n_facts = d * N_FACTS + N_ROW_FACTS;
    NEED(RESERVE(e->column_facts, n_facts + 5 * d));
    e->framed = false;
    if (!e->sparse) TRY(frame_rows(e));
    clear_facts(e, e->column_facts);
    const cm_job job = {.slab = survey_slab,
                        .merge = merge_facts,
                        .context = e->column_facts,
                        .n_rows = e->n,
                        .least_slab = 32 * d / e->row_cells,
                        .row_cycles = 2.0 * (double)e->row_cells + 3,
                        .partial_bytes = (size_t)n_facts * sizeof(double),
                        .scratch_bytes[TILES] =
                            (size_t)(e->block_rows * LESSER(d, 16)) * sizeof(double)};
    TRY(cmeans_sweep(e, &job));
    return conclude(e, e->column_facts, e->column_facts + n_facts);
}

cmeans_status cmeans_summarize(cmeans_engine *e, cmeans_summary *summary)
{
    if (!e || !summary) return CMEANS_ERROR_ARGUMENT;
    const cmeans_status status = cmeans_survey(e);
    *summary = e->summary;
    return status;
}
