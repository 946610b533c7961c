/* Arithmetic on whole rows of doubles. */

static void add(double *sums, const double *x, int64_t d)
{
    int64_t f = 0;
    for (; f + LANES64 <= d; f += LANES64) *(v64 *)(sums + f) += *(const v64 *)(x + f);
    for (; f < d; f++) sums[f] += x[f];
}

static void divide(double *out, const double *x, double divisor, int64_t d)
{
    int64_t f = 0;
    for (; f + LANES64 <= d; f += LANES64) *(v64 *)(out + f) = *(const v64 *)(x + f) / divisor;
    for (; f < d; f++) out[f] = x[f] / divisor;
}

/* x = (x - shift) / scale by column or, without a shift, x times the one number *scale. */
static void rescale(double *x, const double *shift, const double *scale, int64_t d)
{
    int64_t f = 0;
    if (shift) {
        for (; f + LANES64 <= d; f += LANES64)
            *(v64 *)(x + f) =
                (*(v64 *)(x + f) - *(const v64 *)(shift + f)) / *(const v64 *)(scale + f);
        for (; f < d; f++) x[f] = (x[f] - shift[f]) / scale[f];
    } else {
        const double factor = *scale;
        for (; f + LANES64 <= d; f += LANES64) *(v64 *)(x + f) *= factor;
        for (; f < d; f++) x[f] *= factor;
    }
}

/* Each of the first `count` values becomes the median of itself and those `count` and twice that
 * on. */
static void medians(double *x, int64_t count)
{
    int64_t i = 0;
    for (; i + LANES64 <= count; i += LANES64) {
        const v64 a = *(v64 *)(x + i), b = *(v64 *)(x + i + count), c = *(v64 *)(x + i + 2 * count);
        *(v64 *)(x + i) = max64(min64(a, b), min64(max64(a, b), c));
    }
    for (; i < count; i++) {
        const double low = LESSER(x[i], x[i + count]), high = GREATER(x[i], x[i + count]);
        const double capped = LESSER(high, x[i + 2 * count]);
        x[i] = GREATER(low, capped);
    }
}

/* The largest difference in any one feature. NaN does not count. */
static double reach_from(const double *x, const double *origin, int64_t d)
{
    v64 lanes = {0};
    double reach = 0;
    int64_t f = 0;
    for (; f + LANES64 <= d; f += LANES64)
        lanes = max64((v64)((i64)(*(const v64 *)(x + f) - *(const v64 *)(origin + f)) & INT64_MAX),
                      lanes);
    for (; f < d; f++) reach = GREATER(fabs(x[f] - origin[f]), reach);
    UNROLLED for (int l = 0; l < LANES64; l++) reach = GREATER(lanes[l], reach);
    return reach;
}

static double dot(const double *a, const double *b, int64_t d)
{
    v64 sums[4] = {{0}};
    int64_t f = 0;
    for (; f + 4 * LANES64 <= d; f += 4 * LANES64)
        UNROLLED for (int v = 0; v < 4; v++)
            sums[v] = fma64(((const v64 *)(a + f))[v], ((const v64 *)(b + f))[v], sums[v]);
    v64 lanes = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    double sum = 0;
    UNROLLED for (int l = 0; l < LANES64; l++) sum += lanes[l];
    for (; f < d; f++) sum += a[f] * b[f];
    return sum;
}

/* How far J falls when a centre moves to `target`, from its rows' sums and their weight in each
 * feature or, without `weights`, in all. `squared` gets the squared length of the move. */
static double gain(const double *center, const double *target, const double *sums,
                   const double *weights, double weight, int64_t d, double *squared)
{
#define GAIN(step, center, sum, weight) \
    (step) * (2 * ((sum) - (weight) * (center)) - (weight) * (step))
    v64 gains = {0}, squares = {0};
    int64_t f = 0;
    for (; !weights && f + LANES64 <= d; f += LANES64) {
        const v64 from = *(const v64 *)(center + f), step = *(const v64 *)(target + f) - from;
        gains += GAIN(step, from, *(const v64 *)(sums + f), weight);
        squares += step * step;
    }
    double total = *squared = 0;
    UNROLLED for (int l = 0; l < LANES64; l++) total += gains[l], *squared += squares[l];
    for (; f < d; f++) {
        const double step = target[f] - center[f];
        total += GAIN(step, center[f], sums[f], weights ? weights[f] : weight);
        *squared += step * step;
    }
    return total;
}
