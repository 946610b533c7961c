/* The distance that defines a label: float64 differences, squared and summed without fused
 * multiplies, in the order of NumPy's pairwise sum. It has the same bits in every kernel. */

INLINE double cell(const void *row, bool single, int64_t f)
{
    return single ? ((const float *)row)[f] : ((const double *)row)[f];
}

INLINE v64 cells(const void *row, bool single, int64_t f)
{
    return single ? widen((const float *)row + f) : *(const v64 *)((const double *)row + f);
}

enum { EXACT_RUN = 128, EXACT_VECTORS = 8 / LANES64 };

INLINE double exact_run(const void *row, bool single, const double *center, bool holes, int64_t d)
{
    double sum = 0;
    int64_t f = 0;
    if (d >= 8) {
        v64 sums[EXACT_VECTORS] = {{0}};
        for (; f + 8 <= d; f += 8)
            UNROLLED for (int v = 0; v < EXACT_VECTORS; v++) {
                v64 square = cells(row, single, f + v * LANES64) - ((const v64 *)(center + f))[v];
                square *= square;
                OPAQUE(square);
                sums[v] += holes ? (v64)((i64)(square == square) & (i64)square) : square;
            }
#define PART(i) sums[(i) / LANES64][(i) % LANES64]
        sum = ((PART(0) + PART(1)) + (PART(2) + PART(3)))
              + ((PART(4) + PART(5)) + (PART(6) + PART(7)));
    }
    for (; f < d; f++) {
        double square = cell(row, single, f) - center[f];
        square *= square;
        OPAQUE(square);
        sum += holes && square != square ? 0 : square;
    }
    return sum;
}

static double exact(const void *row, bool single, const double *center, int64_t d, bool holes)
{
    if (d > EXACT_RUN) {
        int64_t half = d / 16 * 8;
        const void *rest = (const char *)row + half * (single ? 4 : 8);
        return exact(row, single, center, half, holes)
               + exact(rest, single, center + half, d - half, holes);
    }
    if (holes) return exact_run(row, single, center, true, d);
    return single ? exact_run(row, true, center, false, d)
                  : exact_run(row, false, center, false, d);
}

static cmeans_status check_finite(const cmeans_engine *e, const void *row)
{
    for (int64_t f = 0; f < e->d; f++) {
        double x = cell(row, e->single, f);
        if (isinf(x) || (isnan(x) && !e->rows.missing)) return CMEANS_ERROR_NOT_FINITE;
    }
    return CMEANS_OK;
}

/* Not squared, and right even where the square overflows or vanishes. */
static double careful_distance(const cmeans_engine *e, const void *row, int64_t j)
{
    const double *center = e->centers + j * e->d,
                 squared = exact(row, e->single, center, e->d, e->rows.missing);
    if (squared > 0x1p-900 && squared < INFINITY) return sqrt(squared);
    const double factor = squared < 1 ? 0x1p600 : 0x1p-600;
    double sum = 0;
    for (int64_t f = 0; f < e->d; f++) {
        const double x = cell(row, e->single, f), offset = squared < 1
                                                               ? (x - center[f]) * factor
                                                               : x * factor - center[f] * factor;
        if (!isnan(offset)) sum += offset * offset;
    }
    return sqrt(sum) / factor;
}

static cmeans_status exact_nearest(const cmeans_engine *e, const void *row, int32_t *label,
                                   double *squared)
{
    *label = 0;
    *squared = INFINITY;
    for (int64_t j = 0; j < e->k; j++) {
        double distance = exact(row, e->single, e->centers + j * e->d, e->d, e->rows.missing);
        if (distance < *squared) *squared = distance, *label = (int32_t)j;
    }
    if (!isinf(*squared)) return CMEANS_OK;
    TRY(check_finite(e, row));
    double least = INFINITY;
    for (int32_t j = 0; j < e->k; j++) {
        const double distance = careful_distance(e, row, j);
        if (distance < least) least = distance, *label = j;
    }
    return CMEANS_OK;
}
