/* The operations that vector types lack, on SSE2, AVX2 and AVX-512. portable.h says what they do.
 */
#include <immintrin.h>

/* Before version 19, clang-cl's immintrin.h leaves out what the command line has not enabled. */
#if defined(_MSC_VER) && defined(TARGET) && __clang_major__ < 19
#include <smmintrin.h>
#include <avxintrin.h>
#include <avx2intrin.h>
#include <fmaintrin.h>
#include <avx512fintrin.h>
#include <avx512bwintrin.h>
#include <avx512dqintrin.h>
#include <avx512vnniintrin.h>
#endif

#ifdef TARGET
#ifdef __clang__
#define BEGIN_TARGET(features) \
    PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define END_TARGET PRAGMA(clang attribute pop)
#else
#define BEGIN_TARGET(features) PRAGMA(GCC target(features))
#endif
BEGIN_TARGET(TARGET)
#endif

#include "vector.h"

#if VECTOR_BYTES == 16
#define X86(name) _mm_##name
typedef __m128i native;
#elif VECTOR_BYTES == 32
#define X86(name) _mm256_##name
typedef __m256i native;
#else
#define X86(name) _mm512_##name
typedef __m512i native;
#endif

#ifndef OPAQUE
#define OPAQUE(value) __asm__("" : "+v"(value))
#endif

INLINE v32 min32(v32 a, v32 b) { return X86(min_ps)(a, b); }
INLINE v64 min64(v64 a, v64 b) { return X86(min_pd)(a, b); }
INLINE v32 max32(v32 a, v32 b) { return X86(max_ps)(a, b); }
INLINE v64 max64(v64 a, v64 b) { return X86(max_pd)(a, b); }
INLINE v32 sqrt32(v32 a) { return X86(sqrt_ps)(a); }
INLINE v64 sqrt64(v64 a) { return X86(sqrt_pd)(a); }

#if VECTOR_BYTES == 16
INLINE v32 fma32(v32 a, v32 b, v32 c) { return a * b + c; }
INLINE v64 fma64(v64 a, v64 b, v64 c) { return a * b + c; }
#else
INLINE v32 fma32(v32 a, v32 b, v32 c) { return X86(fmadd_ps)(a, b, c); }
INLINE v64 fma64(v64 a, v64 b, v64 c) { return X86(fmadd_pd)(a, b, c); }
#endif

#if VECTOR_BYTES > 16
#define HAS_INTEGER_MIN
INLINE i32 min_integers(i32 a, i32 b) { return (i32)X86(min_epi32)((native)a, (native)b); }
INLINE i32 max_integers(i32 a, i32 b) { return (i32)X86(max_epi32)((native)a, (native)b); }

/* For each lane, the entry of `table` that the last bits of `at` name. */
#define HAS_LOOKUP
INLINE v32 lookup(v32 table, i32 at)
{
#if VECTOR_BYTES == 32
    return _mm256_permutevar8x32_ps(table, (native)at);
#else
    return _mm512_permutexvar_ps((native)at, table);
#endif
}
#endif

INLINE v64 widen(const float *x)
{
#if VECTOR_BYTES == 16
    return _mm_cvtps_pd(_mm_castsi128_ps(_mm_loadl_epi64((const __m128i *)(const void *)x)));
#elif VECTOR_BYTES == 32
    return _mm256_cvtps_pd(_mm_loadu_ps(x));
#else
    return _mm512_cvtps_pd(_mm256_loadu_ps(x));
#endif
}

INLINE v32 narrow(v64 a, v64 b)
{
#if VECTOR_BYTES == 16
    return _mm_movelh_ps(_mm_cvtpd_ps(a), _mm_cvtpd_ps(b));
#elif VECTOR_BYTES == 32
    return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm256_cvtpd_ps(a)), _mm256_cvtpd_ps(b), 1);
#else
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(a)), _mm512_cvtpd_ps(b), 1);
#endif
}

INLINE unsigned lane_bits(i32 mask)
{
#if VECTOR_BYTES == 64
    return _mm512_movepi32_mask((native)mask);
#else
    return (unsigned)X86(movemask_ps)((v32)mask);
#endif
}

#if VECTOR_BYTES == 64
/* The lanes that `bits` name, moved to the front. */
#define HAS_COMPRESS
INLINE i32 compress(i32 x, unsigned bits)
{
    return (i32)_mm512_mask_compress_epi32((native)x, (uint16_t)bits, (native)x);
}
#endif

#if VECTOR_BYTES > 16
INLINE v32 load_pieces(const float *const *rows, int64_t at)
{
#define PIECE(p) _mm_loadu_ps(rows[4 * (p)] + at)
#if VECTOR_BYTES == 32
    return _mm256_insertf128_ps(_mm256_castps128_ps256(PIECE(0)), PIECE(1), 1);
#else
    const __m512 two = _mm512_insertf32x4(_mm512_castps128_ps512(PIECE(0)), PIECE(1), 1);
    return _mm512_insertf32x4(_mm512_insertf32x4(two, PIECE(2), 2), PIECE(3), 3);
#endif
}

INLINE void store_pieces(float *const *rows, int64_t at, v32 x)
{
#if VECTOR_BYTES == 32
    _mm_storeu_ps(rows[0] + at, _mm256_castps256_ps128(x));
    _mm_storeu_ps(rows[4] + at, _mm256_extractf128_ps(x, 1));
#else
    _mm_storeu_ps(rows[0] + at, _mm512_castps512_ps128(x));
    _mm_storeu_ps(rows[4] + at, _mm512_extractf32x4_ps(x, 1));
    _mm_storeu_ps(rows[8] + at, _mm512_extractf32x4_ps(x, 2));
    _mm_storeu_ps(rows[12] + at, _mm512_extractf32x4_ps(x, 3));
#endif
}
#endif

typedef i32 products;

/* OPAQUE, since left to itself the compiler reorders these sums and spills. */
INLINE products add_words(i32 a, i32 b, products sum)
{
#ifdef HAS_VNNI
    sum = (i32)_mm512_dpwssd_epi32((native)sum, (native)a, (native)b);
#else
    sum += (i32)X86(madd_epi16)((native)a, (native)b);
#endif
    OPAQUE(sum);
    return sum;
}

INLINE i32 word_dots(products sum) { return sum; }

/* Packing interleaves its two arguments by 64 bits. */
INLINE i32 in_order(native packed)
{
#if VECTOR_BYTES == 32
    packed = _mm256_permute4x64_epi64(packed, 0xd8);
#elif VECTOR_BYTES == 64
    packed = _mm512_permutexvar_epi64(_mm512_set_epi64(7, 5, 3, 1, 6, 4, 2, 0), packed);
#endif
    return (i32)packed;
}

INLINE i32 narrow_pairs(i32 a, i32 b) { return in_order(X86(packs_epi32)((native)a, (native)b)); }

#if VECTOR_BYTES > 16
#define HAS_BYTES
#define BYTE_OFFSET (INT32_MIN + 0x808080) /* one side of these products is unsigned */

INLINE i16 scale_words(i16 a, i16 b) { return (i16)X86(mulhrs_epi16)((native)a, (native)b); }
INLINE i32 narrow_words(i16 a, i16 b) { return in_order(X86(packs_epi16)((native)a, (native)b)); }

#ifdef HAS_VNNI
#define HAS_WIDE_BYTE_SUMS
typedef u32 byte_products;
#define WITH_BYTES(sum, a, b) (byte_products) _mm512_dpbusd_epi32((native)sum, a, b)
INLINE i32 byte_dots(byte_products sum) { return (i32)sum; }
#else
typedef uint16_t byte_products VECTOR(uint16_t, VECTOR_BYTES);
#define WITH_BYTES(sum, a, b) sum + (byte_products)X86(maddubs_epi16)(a, b)
INLINE i32 byte_dots(byte_products sum)
{
    return (i32)X86(madd_epi16)((native)sum, X86(set1_epi16)(1));
}
#endif

INLINE byte_products add_bytes(i32 row, i32 center, byte_products sum)
{
    sum = WITH_BYTES(sum, (native)row, (native)center);
    OPAQUE(sum);
    return sum;
}

INLINE i32 undo_bytes(byte_products sum) { return (i32)-sum; }
INLINE byte_products open_bytes(i32 opening) { return (byte_products)opening; }
#endif
