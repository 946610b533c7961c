/* The fuzzy pass over one block. Memberships exist only as the block's table. The sums are the
 * product of that table and the terms: each row's features, then (as in a row of cells) their
 * weights if there are holes, then 1, all times the row's own part of w u^m.
 *
 * Few terms stay in tiles, a row to a lane, and the lanes are summed at the end. Many features are
 * taken from the rows' lines, and the table takes the rows' parts instead. */

/* Writes `lines` lines of a tile's terms; zeros past the last. */
INLINE void R(write_terms)(const cmeans_engine *e, const vec *tile, const vec factor[2], bool plain,
                           int64_t lines, vec *out)
{
    const int64_t d = e->d, width = e->width - N_TRAILING + 1;
    const vec factors[2] = {factor[0], factor[1]};
    int64_t f = 0;
    for (; plain && f < d; f++)
        UNROLLED for (int v = 0; v < 2; v++) *out++ = tile[2 * f + v] * factors[v];
    for (; f < width - 1; f++)
        UNROLLED for (int v = 0; v < 2; v++) {
            const vec x = tile[2 * (f < d ? f : f - d) + v];
            vec term = factors[v];
            if (f < d) term *= x;
            *out++ = R(only)((mask)(factors[v] > 0) & (mask)(x == x), term);
        }
    *out++ = factors[0], *out++ = factors[1];
    for (f++; f < lines; f++) *out++ = (vec){0}, *out++ = (vec){0};
}

/* Adds to the cells of `count` centres the products of their table lines and `terms` lines. */
INLINE void R(multiply_tiles)(const vec *table, int64_t pitch, const vec *lines, int64_t width,
                              int rows, int count, int terms, double *cells_at, int64_t stride)
{
    vec sums[3][4];
    UNROLLED for (int c = 0; c < count; c++)
        UNROLLED for (int f = 0; f < terms; f++) sums[c][f] = (vec){0};
    for (int first = 0; first < rows; first += TILE, table += 2 * pitch, lines += 2 * width)
        UNROLL_BY(1) for (int v = 0; v < 2; v++)
            UNROLLED for (int f = 0; f < terms; f++) {
                vec term = lines[2 * f + v];
                OPAQUE(term); /* loaded once */
                UNROLLED for (int c = 0; c < count; c++)
                    sums[c][f] = R(fma)(table[2 * c + v], term, sums[c][f]);
            }
    UNROLLED for (int c = 0; c < count; c++) {
        if (terms == 1) {
            cells_at[c * stride] += R(total)(sums[c][0]);
            continue;
        }
        quad totals;
        R(totals)(sums[c], &totals);
        *(quad64 *)(cells_at + c * stride) += __builtin_convertvector(totals, quad64);
    }
}

static void R(sum_tiles)(const cmeans_engine *e, const vec *table, const vec *lines, int64_t width,
                         int rows, double *cells_at)
{
    const int64_t k = e->k, stride = e->stride;
#define MULTIPLY_TILES(count, terms)                                                  \
    R(multiply_tiles)(table + 2 * j, k | 1, lines + 2 * f, width, rows, count, terms, \
                      cells_at + j * stride + f, stride)
    for (int64_t j = 0, count; j < k; j += count) {
        count = k - j == 4 ? 2 : LESSER(k - j, 3);
        for (int64_t f = 0; f < width; f += 4) {
            if (width - f == 1 && count == 3) MULTIPLY_TILES(3, 1);
            else if (width - f == 1 && count == 2) MULTIPLY_TILES(2, 1);
            else if (width - f == 1) MULTIPLY_TILES(1, 1);
            else if (count == 3) MULTIPLY_TILES(3, 4);
            else if (count == 2) MULTIPLY_TILES(2, 4);
            else MULTIPLY_TILES(1, 4);
        }
    }
}

/* Adds to the cells of `count` centres the product of their table lines and `vectors` of a strip,
 * of which the second starts `second` features after the first. */
INLINE void R(multiply)(const real *table, int64_t k, const vec *strip, int rows, int count,
                        int vectors, int64_t second, double *cells_at, int64_t stride)
{
    vec sums[8][2];
    UNROLLED for (int c = 0; c < count; c++) sums[c][0] = sums[c][1] = (vec){0};
    for (int first = 0; first < rows; first += TILE, table += (k | 1) * TILE)
        for (int r = 0; r < TILE; r++, strip += 2)
            UNROLLED for (int c = 0; c < count; c++) {
                const vec share = R(splat)(table[c * TILE + r]);
                UNROLLED for (int v = 0; v < vectors; v++)
                    sums[c][v] = R(fma)(share, strip[v], sums[c][v]);
            }
    UNROLLED for (int c = 0; c < count; c++) {
        const vec line[2] = {sums[c][0], sums[c][1]};
        UNROLLED for (int f = 0; f < vectors * LANES; f += LANES64)
            *(v64 *)(cells_at + c * stride + f % LANES + f / LANES * second) +=
                cells(line, BITS == 32, f);
    }
}

INLINE void R(multiply_strip)(const real *table, int64_t k, const vec *strip, int rows, int vectors,
                              int64_t second, double *cells_at, int64_t stride)
{
    const int most = vectors == 2 ? 6 : 8;
    int64_t j = 0;
#define MULTIPLY(count)                                                                          \
    R(multiply)(table + j * TILE, k, strip, rows, count, vectors, second, cells_at + j * stride, \
                stride)
    for (; j + most <= k; j += most) MULTIPLY(most);
    for (; j + 4 <= k; j += 4) MULTIPLY(4);
    for (; j + 2 <= k; j += 2) MULTIPLY(2);
    if (j < k) MULTIPLY(1);
}

static void R(sum_lines)(const cmeans_engine *e, const vec *table, const R(sheet) * s,
                         double *cells_at)
{
    const int64_t k = e->k, d = e->d;
    const int rows = s->block.count;
    const vec *strip = s->strips;
    for (int64_t f = 0; f < d; f += TILE, strip += s->pitch) {
        if (d - f > LANES)
            R(multiply_strip)((const real *)table, k, strip, rows, 2, LESSER(LANES, d - LANES - f),
                              cells_at + f, e->stride);
        else
            R(multiply_strip)((const real *)table, k, strip, rows, 1, 0, cells_at + d - LANES,
                              e->stride);
    }
    for (int64_t j = 0; j < k; j++) {
        vec weight = {0};
        for (int64_t t = 0; t * TILE < rows; t++)
            weight += table[2 * (t * (k | 1) + j)] + table[2 * (t * (k | 1) + j) + 1];
        cells_at[j * e->stride + d] += R(total)(weight);
    }
}

/* A row that weighs nothing may lie beyond the frame's range, where 0 times it is not 0. */
static void R(clear_weightless)(const R(sheet) * s, int64_t d, int first, const real *weights)
{
    for (int r = 0; r < TILE; r++)
        for (int64_t strip = 0; weights[r] == 0 && strip * TILE < d; strip++)
            memset(s->strips + strip * s->pitch + 2 * (first + r), 0, 2 * sizeof(vec));
}

/* Sparse rows are summed by column, in the worker's SPARE: (d + 1) x padded k. */
static void R(sum_sparse)(const cmeans_engine *e, cm_worker *worker, const int64_t *index,
                          int count, const real *table, const real *factor)
{
    const int64_t padded = cm_padded_k(e);
    double *shares = worker->scratch[CODES], *sums = worker->scratch[SPARE];
    for (int r = 0; r < count; r++) {
        for (int64_t j = 0; j < padded; j++)
            shares[j] = j < e->k ? (double)table[j * TILE + r] * factor[r] : 0;
        const cm_sparse_row row = cmeans_sparse_row(e, worker, index[r]);
        for (int64_t i = 0; i <= row.count; i++) {
            double *line = sums + (i < row.count ? row.column[i] : e->d) * padded;
            const double value = i < row.count ? row.value[i] * e->frame.unit : 1;
            for (int64_t j = 0; j < padded; j += LANES64)
                *(v64 *)(line + j) += value * *(v64 *)(shares + j);
        }
    }
}

static cmeans_status R(weigh)(const cmeans_engine *e, cm_worker *worker, const int64_t *index,
                              int count, bool summing, cm_tally *tally)
{
    const int64_t k = e->k;
    const double lighten = 1 / e->heaviest;
    real *tables = worker->scratch[TABLE], *terms = worker->scratch[SPARE];
    R(sheet) s;
    const cm_block *block = &s.block;
    R(open_sheet)(e, worker, index, count, &s);
    if (summing && cm_sums_lines(e)) s.strips = (vec *)terms, s.pitch = 2 * cm_table_rows(e) + 2;
    const int64_t width = e->width - N_TRAILING + 1,
                  few = width % 4 == 1 ? width : ROUND_UP(width, 4);
    v64 objective = {0};
    for (int first = 0; first < count; first += TILE) {
        vec *table = s.table.lines = (vec *)(tables + first * (k | 1)), *least = s.table.least,
            sums[2], factor[2], loss[2];
        if (!s.strips) fetch_ahead(e, index[0] + first + 2 * s.batch, TILE);
        TRY(R(fill_table)(e, worker, &s, first));
        R(share)(table, k, least, e->m, true, sums);
        real weights[TILE];
        const int rows = LESSER(TILE, count - first);
        const bool plain = !block->weight && rows == TILE;
        for (int r = 0; !plain && r < TILE; r++)
            weights[r] = r >= rows       ? 0
                         : block->weight ? (real)(block->weight[first + r] * lighten)
                                         : 1;
        UNROLLED for (int v = 0; v < 2; v++) {
            const vec top = 1 / sums[v]; /* the largest membership */
            if (e->m == 2) factor[v] = top * top;
            else factor[v] = R(power)(top, (real)e->m);
            if (!plain) factor[v] *= ((vec *)weights)[v];
            loss[v] = least[v] * (factor[v] * sums[v]);
        }
        UNROLLED for (int r = 0; r < TILE; r += LANES64) objective += cells(loss, BITS == 32, r);
        if (!summing) continue;
        if (e->sparse) {
            R(sum_sparse)(e, worker, index + first, rows, (real *)table, (real *)factor);
        } else if (s.strips) {
            for (int64_t j = 0; j < k; j++)
                table[2 * j] *= factor[0], table[2 * j + 1] *= factor[1];
            if (!plain) R(clear_weightless)(&s, e->d, first, weights);
        } else {
            R(write_terms)(e, s.tile, factor, plain && !e->rows.missing, few,
                           (vec *)(terms + first * few));
        }
    }
    tally->objective += total64(objective);
    if (s.strips) R(sum_lines)(e, (vec *)tables, &s, tally->cells);
    else if (summing && !e->sparse)
        R(sum_tiles)(e, (vec *)tables, (vec *)terms, few, count, tally->cells);
    return CMEANS_OK;
}
