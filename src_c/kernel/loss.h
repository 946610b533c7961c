/* The squared distances from rows to their own centres. No label rests on them, so they need not
 * be summed in the order of exact.h. */

INLINE void four_losses(const void *const *rows, const double *const centers[4], double *squared,
                        bool single, int64_t d)
{
    if (d < LANES64) {
        quad64 sums = {0};
        for (int64_t f = 0; f < d; f++) {
#define OFFSET(r) cell(rows[r], single, f) - centers[r][f]
            const quad64 offsets = {OFFSET(0), OFFSET(1), OFFSET(2), OFFSET(3)};
            sums += offsets * offsets;
        }
        *(quad64 *)squared = sums;
        return;
    }
    v64 sums[4] = {{0}};
#define ADD_LOSSES(at, keep)                                                            \
    UNROLLED for (int r = 0; r < 4; r++) {                                              \
        const v64 offset =                                                              \
            only64(keep, cells(rows[r], single, at) - *(const v64 *)(centers[r] + at)); \
        sums[r] = fma64(offset, offset, sums[r]);                                       \
    }
    int64_t f = 0;
    for (; f + LANES64 <= d; f += LANES64) ADD_LOSSES(f, ~(i64){0})
    if (f < d) ADD_LOSSES((d - LANES64), last_lanes64(d))
    totals64(sums, (quad64 *)squared);
}

INLINE void find_losses(const cmeans_engine *e, const cm_block *block, const int32_t *labels,
                        double *squared, bool single)
{
    const int64_t d = e->d;
    const double *all = e->centers;
    for (int first = 0, count = block->count; first < count; first += 4) {
        const double *centers[4];
        UNROLLED for (int r = 0; r < 4; r++) centers[r] = all + labels[first + r] * d;
        four_losses(block->row + first, centers, squared + first, single, d);
    }
}

static double own_distances(const cmeans_engine *e, const cm_block *block, const int32_t *given,
                            double *squared)
{
    const int count = block->count;
    int32_t labels[MAX_BLOCK];
    double found[MAX_BLOCK];
    memcpy(labels, given, (size_t)count * sizeof *labels);
    for (int r = count; r % 4; r++) labels[r] = 0;
    for (int r = 0; block->blank && r < count; r++) labels[r] = GREATER(labels[r], 0);
    if (e->rows.missing)
        for (int r = 0; r < count; r++)
            found[r] =
                exact(block->row[r], block->single, e->centers + labels[r] * e->d, e->d, true);
    else if (block->single) find_losses(e, block, labels, found, true);
    else find_losses(e, block, labels, found, false);
    for (int r = 0; block->blank && r < count; r++)
        if (block->blank[r]) found[r] = NAN;
    if (squared) memcpy(squared, found, (size_t)count * sizeof *found);

    for (int r = 0; block->weight && r < count; r++)
        found[r] = block->weight[r] > 0 ? block->weight[r] * found[r] : 0;
    for (int r = count; r % LANES64; r++) found[r] = 0;
    v64 sums = {0};
    for (int r = 0; r < count; r += LANES64) sums += *(const v64 *)(found + r);
    return total64(sums);
}
