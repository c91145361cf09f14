/* Any CPU: the compiler maps 16-byte vectors to whatever the target has. */
#include "prelude.h"

#define PATH portable
#define VECTOR_BYTES 16
#define TILE_ROWS 4
#define TILE_VECTORS 2
#define MAX_float(a, b) SELECT((a) > (b), a, b)
#define MAX_double MAX_float
#define MIN_float(a, b) SELECT((a) < (b), a, b)
#define MIN_double MIN_float
#define PIN(sum) (void)0
#include "both_precisions.h"
