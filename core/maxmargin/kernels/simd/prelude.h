/* Included by each instruction set's file before it changes the compiler's target. */
#include <math.h>
#include <string.h>

#include "tiles.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")
#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)

/* The templates are compiled once with `real` as float and once as double. */
#define TYPED(name) PASTE(name##_, real)
#define vector TYPED(vector)
#define bits TYPED(bits)
#define VMAX PASTE(MAX_, real)
#define VMIN PASTE(MIN_, real)
#define SELECT(mask, yes, no)                                                                      \
    ((vector)(((bits)(mask) & (bits)(yes)) | (~(bits)(mask) & (bits)(no))))
#define SPLAT(value) ((real)(value) - (vector){0})
#define AT(pointer) (*(vector *)(pointer))

#define WIDTH ((int)(VECTOR_BYTES / sizeof(real)))
#define LANES (WIDTH * TILE_VECTORS)
#define LOG2_E 1.4426950408889634

/* The dense loops' one further product: that of levels, a word of them in the place of a `real`. */
#define MM_LEVELS ((mm_product)(MM_HARMONIC + 1))

#define ARGUMENT(name, argument, product) argument,
INLINE mm_argument argument_of(mm_kernel_kind kind) {
    return (const mm_argument[]){MM_KERNELS(ARGUMENT)}[kind];
}

/* Runs CALL(kind), which the user defines, with the kind as a constant, so that each kernel gets a
 * loop of its own. */
#define CASE(name, ...) case MM_##name: CALL(MM_##name); break;
#define FOR_THE_KIND(kind) switch (kind) { MM_KERNELS(CASE) }
#define DOT_CASE(name, argument, product) case MM_##name: if (product == MM_DOT) CALL(MM_##name); break;
#define FOR_THE_DOT_KIND(kind) switch (kind) { MM_KERNELS(DOT_CASE) }
#define FOR_THE_PRODUCT(product)                                                                   \
    switch (product) {                                                                             \
    case MM_DOT: CALL(MM_DOT); break;                                                              \
    case MM_OVERLAP: CALL(MM_OVERLAP); break;                                                      \
    case MM_HARMONIC: CALL(MM_HARMONIC); break;                                                    \
    }

INLINE int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
INLINE int64_t round_up(int64_t value, int64_t unit) { return (value + unit - 1) / unit * unit; }

/* The largest of the fewest even parts of `total` that are each at most `most`. */
INLINE int64_t even_share(int64_t total, int64_t most) {
    const int64_t n_parts = (total + most - 1) / most;
    return (total + n_parts - 1) / n_parts;
}

/* The slot of a sparse panel's hash table that holds `column`, or the empty one where it belongs. */
INLINE mm_feature *find_feature(const mm_panel *panel, int32_t column) {
    mm_feature *table = panel->features.data;
    uint32_t slot = (uint32_t)(((uint64_t)column * 0x9E3779B97F4A7C15u) >> 32);
    for (;; slot++) {
        mm_feature *feature = table + (slot & panel->feature_mask);
        if (feature->column == column || feature->column < 0) return feature;
    }
}
