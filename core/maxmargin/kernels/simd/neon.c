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
#if defined(__ARM_FEATURE_DOTPROD)
#define ADD_LEVELS(sum, row, lanes) sum = vdotq_u32(sum, (uint8x16_t)(row), (uint8x16_t)(lanes))
#else
/* This is `udot` by its encoding. With it in the target, the compiler would use it elsewhere too,
 * and an `.arch` directive would take from the assembler what -mcpu gave it. */
#define ADD_LEVELS(sum, row, lanes)                                                                \
    __asm__(".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,"                                       \
            "16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"                                    \
            ".set .Lnumber_v\\n, \\n\n"                                                            \
            ".endr\n"                                                                              \
            ".inst 0x6e809400 | .Lnumber_%0 | (.Lnumber_%1 << 5) | (.Lnumber_%2 << 16)"            \
            : "+w"(sum) : "w"(row), "w"(lanes))
#endif
#include "both_precisions.h"
#endif
