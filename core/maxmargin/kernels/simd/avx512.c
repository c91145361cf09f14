/* AVX-512: a tile of 12 rows by 2 vectors fills 24 of the 32 registers. */
#if defined(__x86_64__)
#include <immintrin.h>

#include "prelude.h"

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx512f,avx512dq,avx512bw"))), apply_to = function)
#else
#pragma GCC target("avx512f,avx512dq,avx512bw")
#endif

#define PATH avx512
#define VECTOR_BYTES 64
#define TILE_ROWS 12
#define TILE_VECTORS 2
#define MAX_float _mm512_max_ps
#define MAX_double _mm512_max_pd
#define MIN_float _mm512_min_ps
#define MIN_double _mm512_min_pd
#define FRACTION_float(x) _mm512_reduce_ps(x, _MM_FROUND_NO_EXC)
#define FRACTION_double(x) _mm512_reduce_pd(x, _MM_FROUND_NO_EXC)
#define SCALE_float _mm512_scalef_ps
#define SCALE_double _mm512_scalef_pd
#define WIDEN_float _mm512_cvtps_pd
#define PIN(sum) __asm__ volatile("" : "+v"(sum))
/* VNNI is no part of the target, so that the compiler uses it nowhere else. */
#define LEVEL uint8_t
#define LEVELS_USABLE mm_has_byte_products()
#define LANE_SHIFT 128 /* its second operand is signed */
#define ADD_LEVELS(sum, row, lanes) __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(row), "v"(lanes))
#define PICK(table, index) _mm512_permutexvar_ps((__m512i)(index), table)
#define PICK_BITS 4
#include "both_precisions.h"

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
