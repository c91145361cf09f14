/* What all instruction sets share: the choice among them, buffers, and scalar distances. */
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

#include "tiles.h"

#define OFFER(name, gain)                                                                          \
    do {                                                                                           \
        extern const mm_ops mm_##name##_float, mm_##name##_double;                                 \
        paths[count++] = (mm_path){#name, &mm_##name##_float, &mm_##name##_double, gain};          \
    } while (0)

int mm_has_byte_products(void) {
#if defined(__x86_64__)
    return __builtin_cpu_supports("avx512vnni");
#elif defined(__aarch64__) && defined(__linux__)
    return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#elif defined(__aarch64__) && defined(__APPLE__)
    return 1;
#else
    return 0;
#endif
}

int mm_usable_paths(mm_path paths[MM_MAX_PATHS]) {
    int count = 0;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw"))
        OFFER(avx512, mm_has_byte_products() ? 4 : 1);
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) OFFER(avx2, 2);
#elif defined(__aarch64__)
    OFFER(neon, mm_has_byte_products() ? 4 : 1);
#endif
    OFFER(portable, 1);
    return count;
}

#define HUGE_PAGE (2 << 20)

int mm_reserve(mm_buffer *buffer, size_t bytes) {
    if (buffer->data && bytes <= buffer->capacity) return 0;
    mm_release(buffer);
    const int is_large = bytes >= 2 * HUGE_PAGE;
    if (posix_memalign(&buffer->data, is_large ? HUGE_PAGE : 64, bytes + !bytes)) {
        buffer->data = NULL;
        return -1;
    }
#ifdef MADV_HUGEPAGE /* as NumPy's arrays get: far fewer page faults */
    if (is_large) madvise(buffer->data, bytes, MADV_HUGEPAGE);
#endif
    buffer->capacity = bytes;
    return 0;
}

void mm_release(mm_buffer *buffer) {
    free(buffer->data);
    *buffer = (mm_buffer){0};
}

void mm_release_panel(mm_panel *panel) {
    mm_release(&panel->members);
    mm_release(&panel->norms);
    mm_release(&panel->lanes);
    mm_release(&panel->level_terms);
    mm_release(&panel->features);
    mm_release(&panel->posting_lanes);
    mm_release(&panel->posting_values);
}

void mm_release_terms(mm_terms *terms) {
    mm_release(&terms->factors);
    mm_release(&terms->values);
    mm_release(&terms->layout);
}

static double dense_entry(const mm_rows *rows, int64_t row, int64_t column) {
    const int64_t at = row * rows->n_features + column;
    return rows->is_double ? ((const double *)rows->values)[at] : ((const float *)rows->values)[at];
}

static double distance_term(mm_product product, double x, double z) {
    const double gap = x - z;
    if (product == MM_OVERLAP) return fabs(gap);
    return product == MM_HARMONIC && gap ? gap * gap / (x + z) : gap * gap;
}

double mm_distance(mm_product product, const mm_rows *rows, int64_t row, const mm_rows *others,
                   int64_t other) {
    double sum = 0;
    if (!rows->row_starts) {
        for (int64_t column = 0; column < rows->n_features; column++)
            sum += distance_term(product, dense_entry(rows, row, column),
                                 dense_entry(others, other, column));
        return sum;
    }
    int64_t a = rows->row_starts[row], b = others->row_starts[other];
    const int64_t a_end = rows->row_starts[row + 1], b_end = others->row_starts[other + 1];
    while (a < a_end || b < b_end) {
        const int32_t a_column = a < a_end ? rows->columns[a] : INT32_MAX;
        const int32_t b_column = b < b_end ? others->columns[b] : INT32_MAX;
        const double x = a_column <= b_column ? ((const double *)rows->values)[a++] : 0;
        const double z = b_column <= a_column ? ((const double *)others->values)[b++] : 0;
        sum += distance_term(product, x, z);
    }
    return sum;
}
