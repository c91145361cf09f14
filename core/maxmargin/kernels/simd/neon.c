/* NEON: a tile of 4 rows by 4 vectors leaves half of the 32 registers to its operands. */
#if defined(__aarch64__)
#include <arm_neon.h>

#include "prelude.h"

#define PATH neon
#define VECTOR_BYTES 16
#define TILE_ROWS 4
#define TILE_VECTORS 4
#define MAX_float vmaxq_f32
#define MAX_double vmaxq_f64
#define MIN_float vminq_f32
#define MIN_double vminq_f64
#define PIN(sum) __asm__ volatile("" : "+w"(sum))
#define LEVEL uint8_t
#define LEVELS_USABLE mm_has_byte_products()
#define ADD_LEVELS(sum, row, lanes)                                                                \
    __asm__(".arch armv8.2-a+dotprod\n\tudot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(row), "w"(lanes))
#include "both_precisions.h"
#endif
