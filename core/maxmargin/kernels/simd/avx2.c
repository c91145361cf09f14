/* AVX2: a tile of 6 rows by 2 vectors fills 12 of the 16 registers. */
#if defined(__x86_64__)
#include <immintrin.h>

#include "prelude.h"

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC target("avx2,fma")
#endif

#define PATH avx2
#define VECTOR_BYTES 32
#define TILE_ROWS 6
#define TILE_VECTORS 2
#define MAX_float _mm256_max_ps
#define MAX_double _mm256_max_pd
#define MIN_float _mm256_min_ps
#define MIN_double _mm256_min_pd
#define WIDEN_float _mm256_cvtps_pd
#define PIN(sum) __asm__ volatile("" : "+x"(sum))
#define LEVEL int16_t
#define ADD_LEVELS(sum, row, lanes) sum += (words)_mm256_madd_epi16((__m256i)(row), (__m256i)(lanes))
#define NONZERO_WORDS(x) (uint8_t) ~_mm256_movemask_ps((__m256)((bits)(x) == 0))
#define MAX_NONZERO_SHARE 0.8
#define PICK(table, index) _mm256_permutevar_ps(table, (__m256i)(index))
#define PICK_BITS 2
#include "both_precisions.h"

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
