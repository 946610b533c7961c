/* The pruned pass with a bound for each centre, which leaves few enough to score pair by pair. */

/* What the pass keeps of a block. Row r's pairs are from first[r] up to first[r + 1]. */
typedef struct {
    wide_block own; /* `best` and its margins are for each row's present centre */
    pairing *pairs;
    float *scores, nearest[MAX_BLOCK];
    int32_t first[MAX_BLOCK + 1];
} paired_block;

/* Which of `count` of a row's bounds are within `reach`. Lowers `rest` to the others. */
INLINE uint64_t within_reach(const float *lower, const float *travel, const float *ahead, int count,
                             float reach, v32 rest[2])
{
    uint64_t bits = 0;
    UNROLLED for (int slot = 0; slot < count; slot += LANES32) {
        if (slot % 16 == 0) __builtin_prefetch(ahead + slot);
        const v32 bound = LANES_AT(lower, slot) - LANES_AT(travel, slot);
        const i32 near = (i32)(bound <= reach);
        bits |= (uint64_t)lane_bits(near) << slot;
        v32 *least = rest + slot / LANES32 % 2;
        *least = min32((v32)((i32)bound | near), *least); /* which makes those NaN */
    }
    return bits;
}

/* Lists the slots of those of `count` bits that are set, and writes a few to spare: a loop's end
 * would be dearer. */
INLINE int32_t list_slots(uint64_t bits, int count, pairing first, pairing *pairs)
{
    const int32_t listed = __builtin_popcountll(bits);
#ifdef HAS_COMPRESS
    UNROLLED for (int slot = 0; slot < count; slot += LANES32) {
        const i32 all = ((i32){FLIPPED(0)} + slot) * MAX_BLOCK + (int32_t)first;
        const int before = __builtin_popcountll(bits & (((uint64_t)1 << slot) - 1));
        *(i32 *)(pairs + before) = compress(all, (unsigned)(bits >> slot));
    }
#else
    (void)count;
    do {
        UNROLLED for (int l = 0; l < 8; l++, bits &= bits - 1)
            *pairs++ = first + pair_up(__builtin_ctzll(bits | (uint64_t)1 << 63), 0);
    } while (bits);
#endif
    return listed;
}

/* Pairs each row with the centres that its bounds leave. False if panels, which renew every bound,
 * are the better buy. */
static bool list_pairs(const cmeans_engine *e, paired_block *b, const int64_t *index, int count)
{
    const int64_t stride = e->bounds.stride;
    const float *travel = e->bounds.group_travel, *all = e->bounds.lower;
    pairing *pairs = b->pairs;
    int32_t n_pairs = 0;
    for (int r = 0; r < count; r++) {
        if (n_pairs > (r + 16) * e->k * (e->panels.sieved ? 1 : 2) / 10) return false;
        b->first[r] = n_pairs;
        const float *lower = all + index[r] * stride,
                    *ahead = all + index[LESSER(r + 3, count - 1)] * stride,
                    reach = LESSER(b->own.upper[r], 0x1p49f);
        v32 rest[2] = {splat32(FAR), splat32(FAR)};
        int32_t base = 0;
#define LIST_BY(slots)                                                                          \
    for (; base + slots <= stride; base += slots)                                               \
    n_pairs +=                                                                                  \
        list_slots(within_reach(lower + base, travel + base, ahead + base, slots, reach, rest), \
                   slots, pair_up(base, r), pairs + n_pairs)
        LIST_BY(64);
        LIST_BY(PANEL);
        b->nearest[r] = least_lane(min32(rest[0], rest[1]));
    }
    b->first[count] = n_pairs;
    return true;
}

/* Stores the pairs' new bounds. A row's `nearest` becomes its least, or -1 if it may change label.
 */
static void renew_pairs(const cmeans_engine *e, paired_block *b, const int64_t *index, int count)
{
    const cm_bounds *bounds = &e->bounds;
    const wide_block *own = &b->own;
    float *bound = b->scores + cm_most_pairs(e);
    for (int32_t i = 0; i < b->first[count]; i += LANES32) {
        v32 base = {0}, absolute = {0}, cutoff = {0}, travel = {0};
        float *stored[LANES32];
        UNROLLED for (int l = 0; l < LANES32; l++) {
            const int64_t r = place_in(b->pairs[i + l]), slot = slot_in(b->pairs[i + l]);
            base[l] = own->norm[r] - own->cancel[r], absolute[l] = own->absolute[r],
            cutoff[l] = own->cutoff[r];
            travel[l] = bounds->group_travel[slot];
            stored[l] = bounds->lower + index[r] * bounds->stride + slot;
        }
        const v32 score = min32(*(v32 *)(b->scores + i), splat32(FAR));
        const v32 lower = lower_bound(score, base, own->relative, absolute),
                  renewed = as_stored(lower, travel);
        *(v32 *)(b->scores + i) = score;
        *(v32 *)(bound + i) = choose32((i32)(score > cutoff), lower, splat32(-1));
        UNROLLED for (int l = 0; l < LANES32; l++) *stored[l] = renewed[l];
    }
    for (int r = 0; r < count; r++) {
        v32 least = splat32(own->cutoff[r] < FAR ? b->nearest[r] : -1);
        int32_t i = b->first[r];
        do {
            const i32 mine = (i32)((i32){FLIPPED(0)} < b->first[r + 1] - i);
            least = min32(choose32(mine, *(v32 *)(bound + i), least), least);
        } while ((i += LANES32) < b->first[r + 1]);
        b->nearest[r] = least_lane(least);
    }
}

/* Rows that may change label go through the wide screen's last steps, with the scores at hand. */
static cmeans_status decide_contested(const cmeans_engine *e, cm_worker *worker,
                                      const paired_block *b, const int64_t *index, int count,
                                      cm_verdict *verdict)
{
    const cm_panels *p = &e->panels;
    const void *rows[MAX_BLOCK];
    int64_t contested[MAX_BLOCK];
    int place[MAX_BLOCK], n = 0;
    for (int r = 0; r < count; r++)
        if (b->nearest[r] < 0) place[n] = r, rows[n] = b->own.rows[r], contested[n++] = index[r];
    if (n == 0) return CMEANS_OK;
    for (int q = n; q % MAX_TILE; q++) rows[q] = rows[0];
    wide_block w;
    open_wide(e, worker, rows, n, &w);
    for (int q = 0; q < n; q++) {
        const int r = place[q];
        float *scores = w.scores + q * w.score_stride;
        for (int64_t slot = 0; slot < p->n_slots; slot += LANES32)
            *(v32 *)(scores + slot) = splat32(INFINITY);
        for (int32_t i = b->first[r]; i < b->first[r + 1]; i++)
            scores[slot_in(b->pairs[i])] = b->scores[i];
        scores[b->own.slot[r]] = LESSER(b->own.best[r], FAR);
    }
    for (int64_t g = 0; g < p->n_groups; g++)
        LEAST_OF_ROWS(
            w.groups[g].least, q, n,
            least_lanes(w.scores + q * w.score_stride + g * p->group_slots, group_size(p, g)));
    cm_verdict decided;
    TRY(decide_scored(e, worker, &w, PRUNED, contested, &decided));
    for (int q = 0; q < n; q++)
        verdict->label[place[q]] = decided.label[q], verdict->gap[place[q]] = decided.gap[q];
    return CMEANS_OK;
}

static cmeans_status pair_screen(const cmeans_engine *e, cm_worker *worker, const int64_t *index,
                                 const cm_block *coded, cm_verdict *verdict)
{
    const int count = coded->count;
    paired_block b;
    b.pairs = worker->scratch[PAIRS];
    b.scores = (float *)(b.pairs + cm_most_pairs(e));
    score_own(e, worker, index, coded, &b.own);
    if (!list_pairs(e, &b, index, count))
        return wide_screen(e, worker, FULL, index, coded, verdict);
    errand next = plan_errand(e, index, count, index[count - 1] + 1, b.first[count] / 4);
    score_pairs(e, b.own.rows, b.pairs, b.first[count], &next, b.scores);
    renew_pairs(e, &b, index, count);
    for (int r = 0; r < count; r++) {
        verdict->label[r] = e->labels[index[r]];
        verdict->gap[r] = b.nearest[r] - b.own.upper[r];
        renew_upper(&e->bounds, index[r], verdict->label[r], b.own.upper[r]);
    }
    verdict->distances = count + b.first[count];
    return decide_contested(e, worker, &b, index, count, verdict);
}
