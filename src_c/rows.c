/* The source of rows: whatever their type, layout and scaling, kernels get blocks of packed
 * numbers. */
#include "engine.h"

int cmeans_type_size(cmeans_type type)
{
    static const int SIZES[] = {8, 4, 2, 1, 1, 2, 2, 4, 4, 8, 8};
    return (unsigned)type < sizeof SIZES / sizeof *SIZES ? SIZES[type] : 0;
}

cmeans_rows cmeans_dense(const void *data, cmeans_type type, int64_t n_rows, int64_t n_features)
{
    const int64_t size = cmeans_type_size(type);
    return (cmeans_rows){.data = data,
                         .type = type,
                         .n_rows = n_rows,
                         .n_features = n_features,
                         .row_stride = (int64_t)((uint64_t)n_features * (uint64_t)size),
                         .column_stride = size};
}

cmeans_status cmeans_open_rows(cmeans_engine *e)
{
    const cmeans_rows *rows = &e->rows;
    const int size = cmeans_type_size(rows->type);
    e->n = rows->n_rows;
    e->d = e->row_cells = rows->n_features;
    if (!size || e->n < 1 || e->n > (int64_t)1 << 48 || e->d < 1 || e->d > INT32_MAX)
        return CMEANS_ERROR_ARGUMENT;
    if (!rows->shift != !rows->scale || (rows->cosine && rows->missing))
        return CMEANS_ERROR_ARGUMENT;
    if (rows->row_starts) TRY(cmeans_check_sparse(e));
    else if (!rows->data
             || ((uintptr_t)rows->data | (uint64_t)rows->row_stride | (uint64_t)rows->column_stride)
                    % size)
        return CMEANS_ERROR_ARGUMENT;

    const bool as_stored = !(rows->shift || rows->standardize || rows->cosine || rows->row_starts);
    const bool floating = rows->type == CMEANS_FLOAT32 || rows->type == CMEANS_FLOAT64;
    e->single = as_stored && (size < 4 || rows->type == CMEANS_FLOAT32);
    e->in_place = as_stored && floating && (rows->column_stride == size || e->d == 1);
    e->block_rows = (int)GREATER(LESSER((1 << 17) / e->d, MAX_BLOCK) / MAX_TILE, 1) * MAX_TILE;
    if (e->sparse) e->block_rows = MAX_BLOCK;
    e->block_rows = (int)LESSER(e->block_rows, ROUND_UP(e->n, SEED_CHUNK));
    return CMEANS_OK;
}

/* A sparse row's columns and values follow the room for its expansion. */
size_t cmeans_stage_bytes(const cmeans_engine *e)
{
    return e->in_place ? 0 : (size_t)(e->d * (e->sparse ? 3 : e->block_rows)) * sizeof(double);
}

/* Scales by a power of two if need be, so that squares neither overflow nor vanish. */
static void bring_in_range(double *x, int64_t d)
{
    double largest = 0;
    for (int64_t f = 0; f < d; f++) largest = GREATER(fabs(x[f]), largest);
    if (largest == 0 || isinf(largest) || (largest > 0x1p-400 && largest < 0x1p400)) return;
    const int exponent = ilogb(largest);
    for (int64_t f = 0; f < d; f++) x[f] = ldexp(x[f], -exponent);
}

/* Returns false for a vector of zeros. One that is not finite stays so. */
bool cmeans_normalize(const cmeans_engine *e, double *x, int64_t d)
{
    double norm = e->kernel->dot(x, x, d);
    if (!(norm > 0x1p-900 && norm < 0x1p900)) {
        bring_in_range(x, d);
        norm = e->kernel->dot(x, x, d);
    }
    if (norm == 0) return false;
    const double factor = isfinite(norm) ? 1 / sqrt(norm) : 1;
    e->kernel->rescale(x, NULL, &factor, d);
    return true;
}

/* A constant row becomes all zeros. NaN cells stay out, and stay NaN. */
static void standardize(double *x, int64_t d)
{
    bring_in_range(x, d);
    double anchor = NAN, count = 0, sum = 0, squares = 0;
    for (int64_t f = 0; f < d; f++) {
        if (isinf(x[f])) return;
        if (isnan(x[f])) continue;
        if (count++ == 0) anchor = x[f];
        sum += x[f] -= anchor;
    }
    const double mean = sum / count;
    for (int64_t f = 0; f < d; f++)
        if (!isnan(x[f] -= mean)) squares += x[f] * x[f];
    const double factor = squares > 0 ? sqrt(count / squares) : 1;
    for (int64_t f = 0; f < d; f++) x[f] *= factor;
}

static bool has_no_value(const cm_block *block, int r, int64_t d)
{
    for (int64_t f = 0; f < d; f++)
        if (!isnan(block->single ? ((const float *)block->row[r])[f]
                                 : ((const double *)block->row[r])[f]))
            return false;
    return true;
}

/* Points the block at rows of `base`: those of `index` or, if that is NULL, the first ones. */
void cmeans_point_at(const void *base, int64_t stride, const int64_t *index, int count,
                     cm_block *block)
{
    const char *start = base;
    const int64_t span = index ? index[count - 1] - index[0] : 0;
    if (span >= count
        && span > 48 * count
                      / (stride > 0 ? stride : 1)) { /* too scattered for the CPU to foresee */
        UNROLL_BY(4) for (int r = 0; r < count; r++)
            __builtin_prefetch(block->row[r] = start + index[r] * stride);
    } else if (index) {
        UNROLL_BY(4) for (int r = 0; r < count; r++) block->row[r] = start + index[r] * stride;
    } else {
        UNROLL_BY(4) for (int r = 0; r < count; r++) block->row[r] = start + r * stride;
    }
    for (int r = count; r % MAX_TILE; r++) block->row[r] = block->row[count - 1];
    block->count = count;
    block->ahead = index && span == count - 1 ? count * stride : 0;
    block->weight = NULL;
    block->blank = NULL;
}

static bool is_column_block(const cmeans_engine *e, const int64_t *index, int count)
{
    const cmeans_type type = e->single ? CMEANS_FLOAT32 : CMEANS_FLOAT64;
    bool consecutive = e->rows.type == type && e->rows.row_stride == cmeans_type_size(type)
                       && count >= 4 && e->d >= 4;
    for (int r = 1; consecutive && r < count; r++) consecutive = index[r] == index[0] + r;
    return consecutive;
}

/* Converts and scales rows. Those stored by row go a few at a time, which stay in the first cache
 * through every step while the next few arrive. */
static void stage_rows(const cmeans_engine *e, const int64_t *index, int count, double *stage,
                       bool *blanks)
{
    const cmeans_rows *rows = &e->rows;
    const int64_t d = e->d, size = cmeans_type_size(rows->type);
    const bool by_row = !rows->row_starts && rows->column_stride == size && d >= 16;
    const int few = by_row ? (int)CEIL_DIV(256, d) : count;
    for (int first = 0; first < count; first += few) {
        const int last = LESSER(first + few, count);
        double *out = (double *)(void *)((char *)stage + first * cm_row_bytes(e));
        for (int r = last + few; by_row && r < LESSER(last + 2 * few, count); r++)
            for (int64_t byte = 0; byte < LESSER(d * size, 2048); byte += 64)
                __builtin_prefetch((const char *)rows->data + index[r] * rows->row_stride + byte);
        if (rows->row_starts)
            for (int r = 0; r < count; r++) cmeans_scatter(e, index[r], out + r * d);
        else if (!by_row && is_column_block(e, index, count))
            e->kernel->real[e->single].read_columns(rows, index[0], count, out);
        else e->kernel->convert(rows, index + first, last - first, e->single, out);
        for (int r = first; !e->single && r < last; r++) {
            if (rows->shift) e->kernel->rescale(stage + r * d, rows->shift, rows->scale, d);
            if (rows->standardize) standardize(stage + r * d, d);
            if (rows->cosine) blanks[r] = !cmeans_normalize(e, stage + r * d, d);
        }
    }
}

void cmeans_fetch(const cmeans_engine *e, cm_worker *worker, const int64_t *index, int count,
                  cm_block *block)
{
    const cmeans_rows *rows = &e->rows;
    block->single = e->single;
    if (e->in_place) {
        cmeans_point_at(rows->data, rows->row_stride, index, count, block);
    } else if (e->copy) {
        cmeans_point_at(e->copy, cm_row_bytes(e), index, count, block);
    } else {
        stage_rows(e, index, count, worker->scratch[STAGE], block->blanks);
        cmeans_point_at(worker->scratch[STAGE], cm_row_bytes(e), NULL, count, block);
    }

    if ((rows->cosine || rows->missing) && (e->has_blanks || !e->surveyed)) {
        for (int r = 0; rows->missing && r < count; r++)
            block->blanks[r] = has_no_value(block, r, e->d);
        if (memchr(block->blanks, true, (size_t)count)) block->blank = block->blanks;
    }
    if (!block->blank && !rows->weights) return;
    block->weight = block->weights;
    for (int r = 0; r < count; r++) block->weights[r] = rows->weights ? rows->weights[index[r]] : 1;
    for (int r = 0; block->blank && r < count; r++)
        if (block->blank[r]) block->weights[r] = 0;
}

static cmeans_status copy_slab(cmeans_engine *e, const cm_job *job, cm_worker *worker,
                               int64_t first, int64_t last, void *partial)
{
    (void)partial;
    int64_t index[MAX_BLOCK];
    for (int count; (count = cm_next_rows(&first, last, e->block_rows, index));) {
        cm_block block;
        cmeans_fetch(e, worker, index, count, &block);
        memcpy((char *)job->context + index[0] * cm_row_bytes(e), block.row[0],
               (size_t)(count * cm_row_bytes(e)));
    }
    return CMEANS_OK;
}

/* Keeps a copy of rows that must be converted or gathered, if it fits, and otherwise drops it. It
 * holds the very numbers that fetching gives, so it changes no result. */
cmeans_status cmeans_copy_rows(cmeans_engine *e, int64_t spare_bytes_a_row)
{
    if (e->in_place || e->sparse || e->has_blanks || cm_row_bytes(e) > spare_bytes_a_row) {
        cmeans_release(e->copy);
        e->copy = NULL;
        return CMEANS_OK;
    }
    if (e->copy) return CMEANS_OK;
    char *copy = NULL;
    NEED(RESERVE(copy, e->n * cm_row_bytes(e)));
    const cm_job job = {
        .slab = copy_slab, .context = copy, .n_rows = e->n, .row_cycles = 2.0 * (double)e->d + 5};
    const cmeans_status status = cmeans_sweep(e, &job);
    if (status == CMEANS_OK) e->copy = copy;
    else cmeans_release(copy);
    return status;
}

/* One sparse row, in full. */
const double *cmeans_expand(const cmeans_engine *e, cm_worker *worker, int64_t i)
{
    cm_block block;
    cmeans_fetch(e, worker, &i, 1, &block);
    return block.row[0];
}

cmeans_status cmeans_read(cmeans_engine *e, const int64_t *index, int64_t count, double *out)
{
    if (!e || !index || !out) return CMEANS_ERROR_ARGUMENT;
    TRY(cmeans_equip(e, e->workers, NULL));
    for (int64_t i = 0; i < count; i++, out += e->d) {
        if (index[i] < 0 || index[i] >= e->n) return CMEANS_ERROR_ARGUMENT;
        cm_block block;
        cmeans_fetch(e, e->workers, index + i, 1, &block);
        if (block.blank && block.blank[0])
            for (int64_t f = 0; f < e->d; f++) out[f] = NAN;
        else if (block.single)
            for (int64_t f = 0; f < e->d; f++) out[f] = ((const float *)block.row[0])[f];
        else memcpy(out, block.row[0], (size_t)e->d * sizeof *out);
    }
    return CMEANS_OK;
}

cmeans_status cmeans_read_cells(cmeans_engine *e, int64_t i, int64_t *count, int64_t *columns,
                                double *values)
{
    if (!e || i < 0 || i >= e->n || !count || !columns || !values) return CMEANS_ERROR_ARGUMENT;
    *count = 0;
    if (e->sparse) {
        TRY(cmeans_equip(e, e->workers, NULL));
        const cm_sparse_row row = cmeans_sparse_row(e, e->workers, i);
        *count = row.blank ? 0 : row.count;
        memcpy(columns, row.column, (size_t)*count * sizeof *columns);
        memcpy(values, row.value, (size_t)*count * sizeof *values);
        return CMEANS_OK;
    }
    TRY(cmeans_read(e, &i, 1, values));
    for (int64_t f = 0; f < e->d; f++)
        if (!isnan(values[f])) columns[*count] = f, values[(*count)++] = values[f];
    return CMEANS_OK;
}
