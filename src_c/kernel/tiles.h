/* Between rows and tiles. A tile holds TILE rows by feature, so that a row keeps to one lane. */

/* Each precision has the pairing that its shuffle instructions do in one step. */
INLINE void R(transpose)(quad q[4])
{
#define PAIR(a, b, ...) SHUFFLE(R(quad_index), a, b, __VA_ARGS__)
#if BITS == 32
    const quad t0 = PAIR(q[0], q[1], 0, 4, 1, 5), t2 = PAIR(q[0], q[1], 2, 6, 3, 7);
    const quad t1 = PAIR(q[2], q[3], 0, 4, 1, 5), t3 = PAIR(q[2], q[3], 2, 6, 3, 7);
    q[0] = PAIR(t0, t1, 0, 1, 4, 5), q[1] = PAIR(t0, t1, 2, 3, 6, 7);
    q[2] = PAIR(t2, t3, 0, 1, 4, 5), q[3] = PAIR(t2, t3, 2, 3, 6, 7);
#else
    const quad t0 = PAIR(q[0], q[1], 0, 4, 2, 6), t2 = PAIR(q[0], q[1], 1, 5, 3, 7);
    const quad t1 = PAIR(q[2], q[3], 0, 4, 2, 6), t3 = PAIR(q[2], q[3], 1, 5, 3, 7);
    q[0] = PAIR(t0, t1, 0, 1, 4, 5), q[2] = PAIR(t0, t1, 2, 3, 6, 7);
    q[1] = PAIR(t2, t3, 0, 1, 4, 5), q[3] = PAIR(t2, t3, 2, 3, 6, 7);
#endif
}

INLINE void R(pack_rows)(const cm_frame *frame, const void *const *rows, int count,
                         real *restrict tiles, bool single, int64_t d)
{
    const bool floats = single && BITS == 32;
    const double *restrict origin = frame->origin, unit = frame->unit;
    const float *restrict origin32 = frame->origin32, unit32 = floats ? (float)unit : 1;
    for (int r = 0, padded = ROUND_UP(count, TILE); r < padded; r += 4) {
        real *lanes = tiles + r / TILE * TILE * d + r % TILE;
        const void *row[4] = {rows[r], rows[r + 1], rows[r + 2], rows[r + 3]};
        UNROLLED for (int f = 0; f < 3; f++) {
            if (d >= 4 || f >= d) continue;
#define COLUMN(type)                                                                  \
    {((const type *)row[0])[f], ((const type *)row[1])[f], ((const type *)row[2])[f], \
     ((const type *)row[3])[f]}
            quad *out = (quad *)(lanes + f * TILE);
            if (floats)
                *out =
                    __builtin_convertvector(((quad32)COLUMN(float) - origin32[f]) * unit32, quad);
            else if (single)
                *out = __builtin_convertvector(((quad64)COLUMN(float) - origin[f]) * unit, quad);
            else *out = __builtin_convertvector(((quad64)COLUMN(double) - origin[f]) * unit, quad);
        }
        for (int64_t next = 0; d >= 4 && next < d; next += 4) {
            const int64_t f = LESSER(next, d - 4); /* the last four may overlap those before */
            quad q[4];
            UNROLLED for (int i = 0; i < 4; i++) {
                const float *x = (const float *)row[i] + f;
                if (floats) {
                    quad32 offset = *(const quad32 *)x - *(const quad32 *)(origin32 + f);
                    q[i] = __builtin_convertvector(offset * unit32, quad);
                } else {
                    quad64 wide = single ? (quad64){x[0], x[1], x[2], x[3]}
                                         : *(const quad64 *)((const double *)row[i] + f);
                    q[i] = __builtin_convertvector((wide - *(const quad64 *)(origin + f)) * unit,
                                                   quad);
                }
            }
            R(transpose)(q);
            UNROLLED for (int i = 0; i < 4; i++) *(quad *)(lanes + (f + i) * TILE) = q[i];
        }
    }
}

#if BITS == 32
/* Floats to floats needs no conversion, and so can fill whole vectors. */
static void pack_floats(const cm_frame *frame, const void *const *rows, int count, float *tiles,
                        int64_t d)
{
    const float *origin = frame->origin32, unit = (float)frame->unit;
    for (int r = 0, padded = ROUND_UP(count, TILE); r < padded; r += LANES) {
        const float *row[LANES];
        UNROLLED for (int l = 0; l < LANES; l++) row[l] = rows[r + l];
        float *lanes = tiles + r / TILE * TILE * d + r % TILE;
        for (int64_t next = 0; next < d; next += 4) {
            const int64_t f = LESSER(next, d - 4);
            vec columns[4];
            read_across(row, f, columns);
            UNROLLED for (int i = 0; i < 4; i++)
                *(vec *)(lanes + (f + i) * TILE) = (columns[i] - origin[f + i]) * unit;
        }
    }
}
#endif

static void R(pack)(const cm_frame *frame, const cm_block *block, int first, int count, int64_t d,
                    void *tiles)
{
#if BITS == 32
    if (block->single && d >= 4) pack_floats(frame, block->row + first, count, tiles, d);
    else
#endif
        if (block->single)
        WITH_CONSTANT(d, R(pack_rows), frame, block->row + first, count, tiles, true)
    else WITH_CONSTANT(d, R(pack_rows), frame, block->row + first, count, tiles, false)
}

#if BITS == 64
/* As many rows as have tiles that stay in the first cache: a power of two. */
INLINE int batch_rows(int64_t d, int tile)
{
    int rows = MAX_BLOCK;
    while (rows > tile && rows * d > 2048) rows /= 2;
    return rows;
}

/* Has a tile's worth of rows arrive while others are worked on. */
INLINE void fetch_rows(const cm_block *block, int first, int count, int64_t d)
{
    const int64_t bytes = LESSER(d * (block->single ? 4 : 8), 512);
    if (bytes <= 32) return;
    const bool beyond = first >= block->count;
    if (beyond) first %= block->count;
    for (int r = first; (block->ahead || !beyond) && r < LESSER(first + count, block->count); r++)
        for (int64_t byte = 0; byte < bytes; byte += 64)
            __builtin_prefetch(displaced(block->row[r], beyond * block->ahead + byte));
}
#endif

/* A centre beyond the frame's range is pulled in to where it is still farther than FAR. */
static void R(frame_center)(cmeans_engine *e, int64_t j)
{
    typedef real part VECTOR(real, LANES64 * sizeof(real));
    const int64_t d = e->d;
    const double *center = e->centers + j * d, *origin = e->frame.origin;
    const double unit = e->frame.unit, limit = BITS == 32 ? 0x1p62 : 0x1p490;
    real *out = e->R(centers) + j * d;
    v64 norms = {0};
    double norm = 0;
    int64_t f = 0;
    for (; f + LANES64 <= d; f += LANES64) {
        v64 x = (*(const v64 *)(center + f) - *(const v64 *)(origin + f)) * unit;
        x = max64(min64(x, splat64(limit)), splat64(-limit));
        *(part *)(out + f) = __builtin_convertvector(x, part);
        norms += x * x;
    }
    for (; f < d; f++) {
        const double x = (center[f] - origin[f]) * unit, kept = x > limit    ? limit
                                                                : x < -limit ? -limit
                                                                             : x;
        out[f] = (real)kept;
        norm += kept * kept;
    }
    e->R(centers)[e->k * d + j] = (real)((norm + total64(norms)) / 2);
}

/* Writes the first `count` lanes of `width` lines of a tile as rows. */
static void R(unpack_tile)(const real *tile, int64_t width, int count, real *rows)
{
    int r = 0;
#if BITS == 32
    for (; width >= 4 && r + LANES <= count; r += LANES) {
        float *row[LANES];
        UNROLLED for (int l = 0; l < LANES; l++) row[l] = rows + (r + l) * width;
        for (int64_t next = 0; next < width; next += 4) {
            const int64_t f = LESSER(next, width - 4);
            vec columns[4];
            UNROLLED for (int i = 0; i < 4; i++)
                columns[i] = *(const vec *)(tile + (f + i) * TILE + r);
            write_across(row, f, columns);
        }
    }
#else
    for (; width >= 4 && r + 4 <= count; r += 4)
        for (int64_t next = 0; next < width; next += 4) {
            const int64_t f = LESSER(next, width - 4);
            quad q[4];
            UNROLLED for (int i = 0; i < 4; i++) q[i] = *(const quad *)(tile + (f + i) * TILE + r);
            R(transpose)(q);
            UNROLLED for (int i = 0; i < 4; i++) *(quad *)(rows + (r + i) * width + f) = q[i];
        }
#endif
    for (; r < count; r++)
        for (int64_t f = 0; f < width; f++) rows[r * width + f] = tile[f * TILE + r];
}

/* Reads consecutive rows of a column-major array, such as a data frame's, four by four. */
static void R(read_columns)(const cmeans_rows *rows, int64_t first, int count, void *out)
{
    const int64_t d = rows->n_features, across = rows->column_stride / (int64_t)sizeof(real);
    for (int64_t next = 0; next < d; next += 4) {
        const int64_t f = LESSER(next, d - 4);
        const real *columns = (const real *)rows->data + first + f * across;
        for (int start = 0; start < count; start += 4) {
            const int r = LESSER(start, count - 4);
            quad q[4];
            UNROLLED for (int i = 0; i < 4; i++) q[i] = *(const quad *)(columns + i * across + r);
            __builtin_prefetch(columns + LESSER(4 + start / 4 % 4, d - 1 - f) * across
                               + start / 16 * 16);
            R(transpose)(q);
            UNROLLED for (int i = 0; i < 4; i++) *(quad *)((real *)out + (r + i) * d + f) = q[i];
        }
    }
}
