/* Ranking very many centres of few features. They lie in groups, each within a box, and a row meets
 * only the groups whose box is near enough. Here a lane holds a centre or a box.
 *
 * Rounding keeps the order of differences, so a centre never comes out nearer than its box. */

/* By lane, a row's least two squared distances so far, and the slot of the first. */
typedef struct {
    v32 best, second;
    i32 slot;
} lane_ranks;

/* `x` is a row's lane of a tile. Returns the least keys by lane, with the boxes' numbers. */
INLINE v32 measure_boxes(const cm_panels *p, const float *x, v32 *squared, int64_t d)
{
    const v32 *bounds = (const v32 *)p->boxes;
    const i32 kept_bits = -MOST_BOXES - (i32){0};
    i32 number = {FLIPPED(0)};
    v32 least = splat32(INFINITY);
    for (int64_t g = 0, n = p->n_groups; g < n; g += LANES32, number += LANES32) {
        v32 sum = {0};
        UNROLL_BY(4) for (int64_t f = 0; f < d; f++, bounds += 2) {
            const v32 cell = splat32(x[f * PANEL]),
                      offset = cell - min32(max32(cell, bounds[0]), bounds[1]);
            sum = fma32(offset, offset, sum);
        }
        *squared++ = sum = min32(sum, splat32(2 * FAR));
        least = min_key32((v32)(((i32)(sum + 0x1p-120f) & kept_bits) | number), least);
    }
    return least;
}

INLINE void meet_group(const cm_panels *p, const float *x, int64_t group, lane_ranks *ranks,
                       int64_t d)
{
    const int64_t first = group * p->group_slots, last = first + group_size(p, group);
    const v32 *centers = (const v32 *)(p->floats + first * d);
    i32 slot = (i32){FLIPPED(0)} + (int32_t)first;
    for (int64_t at = first; at < last; at += PANEL) {
        v32 sums[2] = {{0}};
        UNROLL_BY(4) for (int64_t f = 0; f < d; f++)
            UNROLLED for (int v = 0; v < 2; v++) {
                const v32 offset = x[f * PANEL] - *centers++;
                sums[v] = fma32(offset, offset, sums[v]);
            }
        UNROLLED for (int v = 0; v < 2; v++, slot += LANES32) {
            ranks->slot = (i32)choose32((i32)(sums[v] < ranks->best), (v32)slot, (v32)ranks->slot);
            ranks->second = min32(max32(ranks->best, sums[v]), ranks->second);
            ranks->best = min32(sums[v], ranks->best);
        }
    }
}

/* From a row in each vector to a row in each lane. The labels are slots. */
__attribute__((noinline)) static void find_podium(const lane_ranks ranks[LANES32], podium32 *found)
{
    v32 each[LANES32];
    UNROLLED for (int r = 0; r < LANES32; r++) each[r] = ranks[r].best;
    const v32 best = found->best = least_of_each(each);
    UNROLLED for (int r = 0; r < LANES32; r++) {
        const int l = __builtin_ctz(lane_bits((i32)(each[r] == best[r])));
        found->label[r] = ranks[r].slot[l];
        each[r] = choose32((i32){FLIPPED(0)} == l, ranks[r].second, each[r]);
    }
    found->second = least_of_each(each);
}

/* Ranks a vector of a tile: first in each row's nearest box, then in the others within its reach.
 * Bounds need the true runner-up; a label needs only to be safe. Counts the distances. */
INLINE void rank_in_boxes(const cmeans_engine *e, const float *tile, v32 norms, v32 *boxes,
                          podium32 *found, int64_t *distances, int64_t d)
{
    const cm_panels *p = &e->panels;
    const int64_t vectors = CEIL_DIV(p->n_groups, LANES32);
    v32 nearest[LANES32];
    lane_ranks ranks[LANES32];
    for (int r = 0; r < LANES32; r++)
        nearest[r] = measure_boxes(p, tile + r, boxes + r * vectors, d);
    const i32 first = (i32)least_of_each(nearest) & (MOST_BOXES - 1);
    for (int r = 0; r < LANES32; r++) {
        lane_ranks row = {splat32(FAR), splat32(FAR), {0}};
        meet_group(p, tile + r, first[r], &row, d);
        ranks[r] = row;
    }
    find_podium(ranks, found);
    const v32 reach =
        e->fitting ? found->second : min32(found->best * 1.05f + norms * 0x1p-30f, found->second);
    int64_t met = LANES32;
    for (int r = 0; r < LANES32; r++) {
        lane_ranks row = ranks[r];
        for (int64_t g = 0; g < p->n_groups; g += 64) {
            uint64_t bits = 0;
            for (int64_t v = g / LANES32; v < LESSER(vectors, (g + 64) / LANES32); v++)
                bits |= (uint64_t)lane_bits((i32)(boxes[r * vectors + v] < reach[r]))
                        << (v * LANES32 - g);
            if (first[r] / 64 * 64 == g) bits &= ~((uint64_t)1 << first[r] % 64);
            for (; bits; bits &= bits - 1, met++)
                meet_group(p, tile + r, g + __builtin_ctzll(bits), &row, d);
        }
        ranks[r] = row;
    }
    find_podium(ranks, found);
    found->second = min32(reach, found->second);
    for (int r = 0; r < LANES32; r++) found->label[r] = p->center_in[found->label[r]];
    *distances += met * p->group_slots + LANES32 * p->n_groups;
}

/* `tiles` has room for the boxes' distances after one tile. */
static bool box_screen(const cmeans_engine *e, const cm_frame *frame, const cm_block *block,
                       void *tiles, cm_verdict *verdict)
{
    const int64_t d = e->d;
    bool certain = true;
    verdict->distances = 0;
    for (int at = 0; at < block->count; at += PANEL) {
        podium32 found[2];
        v32 norms[2];
        pack32(frame, block, at, LESSER(PANEL, block->count - at), d, tiles);
        squared_lengths32(tiles, false, d, norms);
        for (int v = 0; v < 2; v++)
            WITH_CONSTANT(d, rank_in_boxes, e, (float *)tiles + v * LANES32, norms[v],
                          (v32 *)tiles + 2 * d, found + v, &verdict->distances)
        certain &= judge32(found, norms, at, verdict, (method){DIFFERENCES, 1, 2}, 0, d);
    }
    verdict->distances = LESSER(verdict->distances, block->count * e->k);
    return certain;
}
