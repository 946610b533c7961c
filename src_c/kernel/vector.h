/* Vector types of the target's width. They need no more alignment than their elements. */

#define INLINE static inline __attribute__((always_inline))
#define VECTOR(element, bytes) \
    __attribute__((vector_size(bytes), aligned(sizeof(element)), may_alias))

/* Register tiles are arrays with constant bounds: unrolled, they live in registers at -O2. */
#ifdef __clang__
#define UNROLLED _Pragma("unroll")
#else
#define UNROLLED UNROLL_BY(16)
#endif

enum { LANES32 = VECTOR_BYTES / 4, LANES64 = VECTOR_BYTES / 8 };

typedef float v32 VECTOR(float, VECTOR_BYTES);
typedef double v64 VECTOR(double, VECTOR_BYTES);
typedef int16_t i16 VECTOR(int16_t, VECTOR_BYTES);
typedef int32_t i32 VECTOR(int32_t, VECTOR_BYTES);
typedef int64_t i64 VECTOR(int64_t, VECTOR_BYTES);
typedef uint32_t u32 VECTOR(uint32_t, VECTOR_BYTES);
typedef uint64_t u64 VECTOR(uint64_t, VECTOR_BYTES);

/* Tiles are transposed four by four, on every target. */
typedef float quad32 VECTOR(float, 16);
typedef double quad64 VECTOR(double, 32);
typedef int32_t quad_index32 VECTOR(int32_t, 16);
typedef int64_t quad_index64 VECTOR(int64_t, 32);

#ifdef __clang__
#define SHUFFLE(index_type, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(index_type, a, b, ...) __builtin_shuffle(a, b, (index_type){__VA_ARGS__})
#endif

/* The lane numbers, each with the bits of `x` flipped. */
#define FLIPPED4(base, x) (base) ^ (x), (base + 1) ^ (x), (base + 2) ^ (x), (base + 3) ^ (x)
#if VECTOR_BYTES == 16
#define FLIPPED(x) FLIPPED4(0, x)
#elif VECTOR_BYTES == 32
#define FLIPPED(x) FLIPPED4(0, x), FLIPPED4(4, x)
#else
#define FLIPPED(x) FLIPPED4(0, x), FLIPPED4(4, x), FLIPPED4(8, x), FLIPPED4(12, x)
#endif

/* Combines the lanes of the 32-bit vector `v`, leaving the result in each. */
#define FOLD_STEP(v, combine, x) \
    if ((x) < LANES32) v = combine(v, SHUFFLE(i32, v, v, FLIPPED((x) % LANES32)))
#define FOLD(v, combine)          \
    do {                          \
        FOLD_STEP(v, combine, 8); \
        FOLD_STEP(v, combine, 4); \
        FOLD_STEP(v, combine, 2); \
        FOLD_STEP(v, combine, 1); \
    } while (0)
#define PLUS(a, b) ((a) + (b))

/* Shuffles within each piece of 128 bits, which every target does in one quick step. */
enum { PIECES = VECTOR_BYTES / 16 };
#define IN_PIECE(p, a, b, c, d) PICK(p, a), PICK(p, b), PICK(p, c), PICK(p, d)
#define PICK(p, i) (4 * (p) + (i) % 4 + (i) / 4 * VECTOR_BYTES / 4)
#if VECTOR_BYTES == 16
#define IN_PIECES(...) IN_PIECE(0, __VA_ARGS__)
#elif VECTOR_BYTES == 32
#define IN_PIECES(...) IN_PIECE(0, __VA_ARGS__), IN_PIECE(1, __VA_ARGS__)
#else
#define IN_PIECES(...)                                                            \
    IN_PIECE(0, __VA_ARGS__), IN_PIECE(1, __VA_ARGS__), IN_PIECE(2, __VA_ARGS__), \
        IN_PIECE(3, __VA_ARGS__)
#endif
#define MIX(a, b, ...) SHUFFLE(i32, a, b, IN_PIECES(__VA_ARGS__))

/* Piece p of the vector is the four floats at rows[4 p] + at. Wider targets have their own. */
#if VECTOR_BYTES == 16
INLINE v32 load_pieces(const float *const *rows, int64_t at) { return *(const v32 *)(*rows + at); }
INLINE void store_pieces(float *const *rows, int64_t at, v32 x) { *(v32 *)(*rows + at) = x; }
#endif

/* The even pieces of two vectors, one after the other, or the odd ones. */
#define WHOLE(p) 4 * (p), 4 * (p) + 1, 4 * (p) + 2, 4 * (p) + 3
#if VECTOR_BYTES == 16
#define EVERY_OTHER(a, b, odd) SHUFFLE(i32, a, b, WHOLE(odd))
#elif VECTOR_BYTES == 32
#define EVERY_OTHER(a, b, odd) SHUFFLE(i32, a, b, WHOLE(odd), WHOLE(2 + odd))
#else
#define EVERY_OTHER(a, b, odd) \
    SHUFFLE(i32, a, b, WHOLE(odd), WHOLE(2 + odd), WHOLE(4 + odd), WHOLE(6 + odd))
#endif

/* Sets lane l of `out` to the combined lanes of the 32-bit vector x[l], at about three steps each.
 */
#define COMBINE_EACH(out, x, combine)                                                            \
    do {                                                                                         \
        __typeof__(out) two_[2], four_[PIECES];                                                  \
        UNROLLED for (int p_ = 0; p_ < PIECES; p_++) {                                           \
            UNROLLED for (int h_ = 0, at_ = 4 * p_; h_ < 2; h_++, at_ += 2)                      \
                two_[h_] = combine(MIX((x)[at_], (x)[at_ + 1], 0, 1, 4, 5),                      \
                                   MIX((x)[at_], (x)[at_ + 1], 2, 3, 6, 7));                     \
            four_[p_] =                                                                          \
                combine(MIX(two_[0], two_[1], 0, 2, 4, 6), MIX(two_[0], two_[1], 1, 3, 5, 7));   \
        }                                                                                        \
        UNROLLED for (int p_ = 0; p_ < PIECES - 1; p_++) { /* a tree, in place */                \
            const int to_ = p_ % (PIECES / 2 + (PIECES == 1));                                   \
            four_[to_] = combine(EVERY_OTHER(four_[2 * to_], four_[(2 * to_ + 1) % PIECES], 0),  \
                                 EVERY_OTHER(four_[2 * to_], four_[(2 * to_ + 1) % PIECES], 1)); \
        }                                                                                        \
        out = four_[0];                                                                          \
    } while (0)

/* Calls function(arguments..., d) with d a constant where it is small, so that its loops unroll. */
#define WITH_CONSTANT(d, function, ...)       \
    switch (d) {                              \
    case 1: function(__VA_ARGS__, 1); break;  \
    case 2: function(__VA_ARGS__, 2); break;  \
    case 3: function(__VA_ARGS__, 3); break;  \
    case 4: function(__VA_ARGS__, 4); break;  \
    default: function(__VA_ARGS__, d); break; \
    }

INLINE uint64_t first_bits(int count) { return ~(uint64_t)0 >> (64 - LESSER(count, 64)); }

/* An address to send for, which need not be in any array. */
INLINE const void *displaced(const void *start, int64_t bytes)
{
    return (const void *)((uintptr_t)start + (uintptr_t)bytes);
}

INLINE void fetch_soon(const void *start, int64_t bytes)
{
    for (int64_t byte = 0; byte < bytes; byte += 64) __builtin_prefetch((const char *)start + byte);
    __builtin_prefetch((const char *)start + bytes - 1);
}
