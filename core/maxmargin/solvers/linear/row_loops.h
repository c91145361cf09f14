/* A dense row, less its centre, against a float64 vector. BLAS cannot mix precisions, centre on
 * the way, or fetch the next row meanwhile, and rows come in random order. */
#ifndef MM_ROW_LOOPS_H
#define MM_ROW_LOOPS_H
#include <stdint.h>
#include <string.h>
#if defined(__x86_64__)
#include <immintrin.h>
#endif

typedef struct {
    double (*dot)(const void *row, const double *centre, const double *vector, int64_t n,
                  const void *next_row);
    void (*add)(const void *row, const double *centre, double *vector, int64_t n, double factor);
    double (*norm)(const void *row, const double *centre, int64_t n);
} mm_row_loops;

/* LOAD reads BYTES / 8 entries of a row as doubles. */
#define MM_ROW_LOOPS(name, real, BYTES, LOAD, TARGET)                                              \
    typedef double name##_lanes __attribute__((vector_size(BYTES), aligned(8), may_alias));        \
    TARGET static double name##_dot(const void *row, const double *centre, const double *vector,   \
                                    int64_t n, const void *next_row) {                             \
        typedef name##_lanes lanes;                                                                \
        enum { WIDTH = BYTES / 8 };                                                                \
        const real *x = row, *next = next_row;                                                     \
        lanes sums[4] = {{0}, {0}, {0}, {0}};                                                      \
        int64_t k = 0;                                                                             \
        for (; k + 4 * WIDTH <= n; k += 4 * WIDTH)                                                 \
            _Pragma("GCC unroll 4") for (int part = 0; part < 4; part++) {                         \
                const int64_t at = k + part * WIDTH;                                               \
                if (part * WIDTH * sizeof(real) % 64 == 0) __builtin_prefetch(next + at, 0, 2);    \
                sums[part] += (LOAD(x + at) - *(lanes *)(centre + at)) * *(lanes *)(vector + at);  \
            }                                                                                      \
        __builtin_prefetch(next + k, 0, 2);                                                        \
        __builtin_prefetch(next + n - 1, 0, 2);                                                    \
        lanes total = (sums[0] + sums[1]) + (sums[2] + sums[3]);                                   \
        for (; k + WIDTH <= n; k += WIDTH)                                                         \
            total += (LOAD(x + k) - *(lanes *)(centre + k)) * *(lanes *)(vector + k);              \
        double halves[2] = {0, 0};                                                                 \
        _Pragma("GCC unroll 8") for (int lane = 0; lane < WIDTH; lane++)                           \
            halves[lane % 2] += total[lane];                                                       \
        for (; k < n; k++) halves[0] += (x[k] - centre[k]) * vector[k];                            \
        return halves[0] + halves[1];                                                              \
    }                                                                                              \
    TARGET static void name##_add(const void *row, const double *centre, double *vector,           \
                                  int64_t n, double factor) {                                      \
        typedef name##_lanes lanes;                                                                \
        const real *x = row;                                                                       \
        int64_t k = 0;                                                                             \
        for (; k + BYTES / 8 <= n; k += BYTES / 8)                                                 \
            *(lanes *)(vector + k) += factor * (LOAD(x + k) - *(lanes *)(centre + k));             \
        for (; k < n; k++) vector[k] += factor * (x[k] - centre[k]);                               \
    }                                                                                              \
    TARGET static double name##_norm(const void *row, const double *centre, int64_t n) {           \
        typedef name##_lanes lanes;                                                                \
        const real *x = row;                                                                       \
        lanes squares = {0};                                                                       \
        double sum = 0;                                                                            \
        int64_t k = 0;                                                                             \
        for (; k + BYTES / 8 <= n; k += BYTES / 8) {                                               \
            const lanes entries = LOAD(x + k) - *(lanes *)(centre + k);                            \
            squares += entries * entries;                                                          \
        }                                                                                          \
        for (; k < n; k++) sum += (x[k] - centre[k]) * (x[k] - centre[k]);                         \
        for (int lane = 0; lane < BYTES / 8; lane++) sum += squares[lane];                         \
        return sum;                                                                                \
    }                                                                                              \
    static const mm_row_loops name = {name##_dot, name##_add, name##_norm};

#define MM_DOUBLES(pointer) (*(const lanes *)(pointer))
#define MM_2_FLOATS(pointer) ((lanes){(pointer)[0], (pointer)[1]})
MM_ROW_LOOPS(mm_portable_floats, float, 16, MM_2_FLOATS, )
MM_ROW_LOOPS(mm_portable_doubles, double, 16, MM_DOUBLES, )

#if defined(__x86_64__)
#define MM_AVX2 __attribute__((target("avx2,fma")))
#define MM_AVX512 __attribute__((target("avx512f")))
#define MM_4_FLOATS(pointer) ((lanes)_mm256_cvtps_pd(_mm_loadu_ps(pointer)))
#define MM_8_FLOATS(pointer) ((lanes)_mm512_cvtps_pd(_mm256_loadu_ps(pointer)))
MM_ROW_LOOPS(mm_avx2_floats, float, 32, MM_4_FLOATS, MM_AVX2)
MM_ROW_LOOPS(mm_avx2_doubles, double, 32, MM_DOUBLES, MM_AVX2)
MM_ROW_LOOPS(mm_avx512_floats, float, 64, MM_8_FLOATS, MM_AVX512)
MM_ROW_LOOPS(mm_avx512_doubles, double, 64, MM_DOUBLES, MM_AVX512)
#endif

/* `path` is the instruction set that the kernel tiles chose. */
static inline mm_row_loops mm_choose_row_loops(const char *path, int is_double) {
#if defined(__x86_64__)
    if (!strcmp(path, "avx512")) return is_double ? mm_avx512_doubles : mm_avx512_floats;
    if (!strcmp(path, "avx2")) return is_double ? mm_avx2_doubles : mm_avx2_floats;
#endif
    return is_double ? mm_portable_doubles : mm_portable_floats;
}
#endif
