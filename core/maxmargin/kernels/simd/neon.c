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
#include "both_precisions.h"
#endif
