/* Adds a block to the facts of each column. A cell that is not finite, and not an allowed hole,
 * makes its column's FACT_HOLES NaN. */

/* Facts by lane. `plain` cells have no holes and no weights, and their weight is not counted. */
typedef struct {
    v64 weight, sum, squares, least, most, holes;
} lane_facts;

INLINE lane_facts no_facts(void)
{
    return (lane_facts){.least = splat64(INFINITY), .most = splat64(-INFINITY)};
}

INLINE void note_cells(lane_facts *facts, v64 x, v64 origin, v64 weights, bool plain, bool missing)
{
    v64 offset = x - origin;
    if (plain) {
        facts->holes = fma64(x, splat64(0), facts->holes);
        facts->sum += offset;
        facts->squares = fma64(offset, offset, facts->squares);
        facts->least = min64(x, facts->least);
        facts->most = max64(x, facts->most);
        return;
    }
    const i64 hole = missing ? (i64)(x != x) : (i64){0};
    const v64 w = only64(~hole, weights), far = splat64(INFINITY);
    const i64 counts = (i64)(w > 0);
    facts->holes += choose64(hole, splat64(1), x * 0);
    offset = only64(counts, offset);
    facts->weight += w;
    facts->sum = fma64(w, offset, facts->sum);
    facts->squares = fma64(w * offset, offset, facts->squares);
    facts->least = min64(choose64(counts, x, far), facts->least);
    facts->most = max64(choose64(counts, x, -far), facts->most);
}

static void add_lane(double *column, const lane_facts *facts, int l)
{
    column[FACT_WEIGHT] += facts->weight[l];
    column[FACT_SUM] += facts->sum[l];
    column[FACT_SQUARES] += facts->squares[l];
    column[FACT_HOLES] += facts->holes[l];
    column[FACT_LEAST] = LESSER(facts->least[l], column[FACT_LEAST]);
    column[FACT_MOST] = GREATER(facts->most[l], column[FACT_MOST]);
}

/* Few features: a row in each lane, from tiles with no frame. */
INLINE void survey_tiles(const cmeans_engine *e, const cm_block *block, const double *tiles,
                         double *columns, bool plain)
{
    enum { TILE = 2 * LANES64 };
    const int64_t d = e->d;
    const int padded = ROUND_UP(block->count, TILE);
    double weights[MAX_BLOCK];
    for (int r = 0; !plain && r < padded; r++)
        weights[r] = r >= block->count ? 0 : block->weight ? block->weight[r] : 1;
    for (int64_t f = 0; f < d; f++) {
        lane_facts facts = no_facts();
        const v64 origin = splat64(e->frame.origin[f]);
        for (int r = 0; r < padded; r += TILE)
            UNROLLED for (int v = 0; v < 2; v++)
                note_cells(&facts, ((const v64 *)(tiles + r * d + f * TILE))[v], origin,
                           plain ? origin : ((const v64 *)(weights + r))[v], plain,
                           e->rows.missing);
        lane_facts found = facts;
        if (plain) found.weight[0] = block->count;
        for (int l = 0; l < LANES64; l++) add_lane(columns + f * N_FACTS, &found, l);
    }
}

/* More: a feature in each lane, two vectors at a time. The last two may overlap those before. */
INLINE void survey_lines(const cmeans_engine *e, const cm_block *block, double *columns, bool plain,
                         bool single)
{
    const int64_t d = e->d, size = single ? 4 : 8;
    const int count = block->count;
    for (int64_t next = 0; next < d; next += 2 * LANES64) {
        const int64_t f = LESSER(next, d - 2 * LANES64);
        const v64 *origin = (const v64 *)(e->frame.origin + f);
        lane_facts facts[2] = {no_facts(), no_facts()};
        for (int r = 0; r < count; r++) {
            const void *row = block->row[r];
            __builtin_prefetch(displaced(row, block->ahead + f * size), 0, 2);
            const v64 weight = splat64(!plain && block->weight ? block->weight[r] : 1);
            UNROLLED for (int v = 0; v < 2; v++)
                note_cells(facts + v, cells(row, single, f + v * LANES64), origin[v], weight, plain,
                           e->rows.missing);
        }
        lane_facts found[2] = {facts[0], facts[1]};
        if (plain) found[0].weight = found[1].weight = splat64(count);
        for (int l = (int)(next - f); l < 2 * LANES64; l++)
            add_lane(columns + (f + l) * N_FACTS, found + l / LANES64, l % LANES64);
    }
}

static void survey(const cmeans_engine *e, const cm_block *block, double *tiles, double *columns)
{
    if (e->d >= 2 * LANES64) {
        if (block->weight || e->rows.missing) survey_lines(e, block, columns, false, block->single);
        else if (block->single) survey_lines(e, block, columns, true, true);
        else survey_lines(e, block, columns, true, false);
        return;
    }
    pack64(&e->no_frame, block, 0, block->count, e->d, tiles);
    if (!block->weight && !e->rows.missing && block->count % (2 * LANES64) == 0)
        survey_tiles(e, block, tiles, columns, true);
    else survey_tiles(e, block, tiles, columns, false);
}
