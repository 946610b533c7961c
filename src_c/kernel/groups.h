/* The pruned pass with a bound for each group of centres; and the test of a due row against its
 * bounds, by group or by centre, that spares most a look at their cells. */

/* The least of row i's first lower bounds, by lane. The bounds of row `ahead` are sent for. */
INLINE v32 least_bounds(const cm_bounds *b, int64_t i, int64_t ahead, int64_t count)
{
    v32 least = splat32(FAR);
    for (int64_t g = 0; g < count; g += LANES32) {
        __builtin_prefetch(b->lower + ahead * b->stride + g);
        least = min32(LANES_AT(b->lower + i * b->stride, g) - LANES_AT(b->group_travel, g), least);
    }
    return least;
}

INLINE void point_at_bounds(const cm_bounds *b, const int64_t *index, int r, int count,
                            const float *lower[LANES32])
{
    UNROLLED for (int l = 0; l < LANES32; l++)
        lower[l] = b->lower + index[LESSER(r + l, count - 1)] * b->stride;
}

/* Keeps the rows that some bound fails for, and returns how many; the others get a later expiry. */
static int keep_failing(const cmeans_engine *e, int64_t *index, int count)
{
    const cm_bounds b = e->bounds;
    const int64_t in_vectors = b.stride / LANES32 * LANES32;
    const int lead = b.stride > 64 ? 2 : 16;
    float reach[MAX_BLOCK], nearest[MAX_BLOCK], threat[MAX_BLOCK];
    for (int r = 0; r < count; r++) {
        const int32_t label = e->labels[index[r]];
        reach[r] = b.upper[index[r]] + b.travel[label];
        threat[r] = b.threat[label];
        __builtin_prefetch(b.lower + index[r] * b.stride + b.stride - 1);
    }
    for (int r = count; r % LANES32; r++) reach[r] = 0;
    if (in_vectors)
        LEAST_OF_ROWS(nearest, r, count,
                      least_bounds(&b, index[r], index[LESSER(r + lead, count - 1)], in_vectors))
    for (int r = 0; in_vectors < b.stride && r < count; r += LANES32) {
        const float *lower[LANES32];
        point_at_bounds(&b, index, r, count, lower);
        v32 least = in_vectors ? LANES_AT(nearest, r) : splat32(FAR), stored[4];
        for (int64_t first = in_vectors; first < b.stride; first += 4) {
            read_across(lower, first, stored);
            UNROLLED for (int i = 0; i < 4; i++)
                least = min32(stored[i] - b.group_travel[first + i], least);
        }
        LANES_AT(nearest, r) = least;
    }
    int kept = 0;
    for (int first = 0; first < count; first += 64) {
        uint64_t safe = 0;
        for (int r = first; r < LESSER(first + 64, count); r += LANES32)
            safe |= (uint64_t)lane_bits((i32)(LANES_AT(nearest, r) > LANES_AT(reach, r)))
                    << (r - first);
        for (uint64_t bits = safe & first_bits(count - first); bits; bits &= bits - 1) {
            const int r = first + __builtin_ctzll(bits);
            b.expiry[index[r]] = EXPIRY(nearest[r] - reach[r], threat[r]);
        }
        for (uint64_t bits = ~safe & first_bits(count - first); bits; bits &= bits - 1)
            index[kept++] = index[first + __builtin_ctzll(bits)];
    }
    return kept;
}

/* A row wants its own group, and those that its bounds leave. */
static cmeans_status group_screen(const cmeans_engine *e, cm_worker *worker, const int64_t *index,
                                  const cm_block *coded, cm_verdict *verdict)
{
    const cm_panels *p = &e->panels;
    const cm_bounds b = e->bounds;
    const int count = coded->count;
    wide_block w;
    for (int r = 0; r < count; r++)
        fetch_soon(b.lower + index[r] * b.stride, b.stride * (int64_t)sizeof(float));
    score_own(e, worker, index, coded, &w);
    cm_group *groups = w.groups;
    for (int r = 0; r < count; r += LANES32) {
        const float *lower[LANES32];
        point_at_bounds(&b, index, r, count, lower);
        for (int64_t first = 0; first < b.stride; first += 4) {
            v32 stored[4];
            read_across(lower, first, stored);
            UNROLLED for (int i = 0; i < 4; i++)
                LANES_AT(groups[first + i].bound, r) = stored[i] - b.group_travel[first + i];
        }
    }
    int64_t wanted = 0;
    for (int64_t g = 0; g < p->n_groups; g++) {
        const uint32_t size = (uint32_t)p->group_slots, first = (uint32_t)g * size;
        WANT(groups + g, r, count,
             (i32)(LANES_AT(groups[g].bound, r) <= min32(LANES_AT(w.upper, r), splat32(FAR)))
                 | (i32)(*(const u32 *)(w.slot + r) - first < size));
        for (int r = 0; r < count; r += LANES32) LANES_AT(groups[g].least, r) = splat32(INFINITY);
        for (int r = 0; r < count; r += 64)
            wanted += __builtin_popcountll(groups[g].wanted[r / 64]);
    }
    return decide_wanted(e, worker, &w, wanted * p->group_slots / PANEL, PRUNED, index, verdict);
}
