/* Template: products of dense rows, blocked for the caches as a matrix product is.
 * A panel's lanes lie as [group of LANES rows][feature][row in the group]. */

/* Features summed in one pass. Short passes stay in L1, and round less than one long sum. */
#define DEPTH 160
#define TALL 48                            /* rows in a block of long ones */
#define ONE_LINE 65536                     /* a place among cache lines counts in fractions */
#define FEW_ROWS 4                         /* no more than any TILE_ROWS */
#define CHUNK (1024 / (int)sizeof(real)) /* lanes finished at a time */
#define DOTS_STRIDE (CHUNK + 16)         /* no power of two, to spread over cache sets */

#define PACKED_AT_ONCE 64 /* features, a multiple of every WIDTH */

static int TYPED(pack_dense)(mm_panel *panel, const int32_t *index) {
    const mm_product product = TYPED(product_for)(MM_DOT, panel->rows);
    const int64_t n = TYPED(length)(product, panel->rows);
    if (product == MM_LEVELS && WITH_LEVELS(TYPED(list_level_terms)(panel, index), 0)) return -1;
    if (mm_reserve(&panel->lanes, panel->width * n * sizeof(real))) return -1;
    real part[WIDTH][PACKED_AT_ONCE] __attribute__((aligned(64))) = {{0}};
    for (int first = 0; first < panel->width; first += WIDTH) {
        real *lanes = (real *)panel->lanes.data + (first - first % LANES) * n + first % LANES;
        if (first + WIDTH > panel->count) memset(part, 0, sizeof part);
        for (int64_t k = 0; k < n; k += PACKED_AT_ONCE) {
            const int depth = smaller(PACKED_AT_ONCE, n - k);
            for (int lane = 0; lane < smaller(WIDTH, panel->count - first); lane++)
                TYPED(read_part)(product, panel->rows, index[first + lane], k, depth, 1, part[lane]);
            for (int done = 0; done < depth; done += WIDTH) {
                vector square[WIDTH];
                UNROLL for (int v = 0; v < WIDTH; v++) square[v] = AT(part[v] + done);
                TYPED(transpose)(square);
                UNROLL for (int v = 0; v < WIDTH; v++)
                    if (done + v < depth) AT(lanes + (k + done + v) * LANES) = square[v];
            }
        }
    }
    return 0;
}

/* The rows that are multiplied now, and those that follow them. */
typedef struct {
    const mm_rows *rows;
    const int32_t *index;
    int count, n_following;
    int is_cached; /* by an earlier chunk of lanes */
} TYPED(block);

/* The cache lines of a part of some rows, fetched from memory while another part is multiplied. */
INLINE int TYPED(list_lines)(mm_product product, const mm_rows *rows, const int32_t *index, int count,
                             int64_t first, int depth, const char **lines) {
    const int64_t n = TYPED(length)(product, rows);
    const char *values = product == MM_LEVELS ? (const void *)rows->levels.values : rows->values;
    const int size = product == MM_LEVELS ? WITH_LEVELS(PER_WORD, 0) : rows->is_double ? 8 : 4;
    const int n_lines = (depth * size + 62) / 64 + 1;
    for (int r = 0; r < count; r++) {
        const char *part = values + (index[r] * n + first) * size;
        for (int line = 0; line < n_lines; line++) *lines++ = part + 64 * line;
    }
    return count * n_lines;
}

/* The products of `height` rows with a group's first `n_vectors` over `depth` features, held
 * in registers. PIN stops the compiler from hoisting all the broadcasts and spilling the sums. */
INLINE void TYPED(multiply_tile)(mm_product product, const real *block, int64_t stride,
                                 const real *group, int64_t depth, real *dots, int resume,
                                 const char *const *lines, uint32_t line, uint32_t pace, int height,
                                 int n_vectors) {
    vector sums[TILE_ROWS][TILE_VECTORS];
    UNROLL for (int r = 0; r < height; r++)
        UNROLL for (int v = 0; v < TILE_VECTORS; v++) sums[r][v] = (vector){0};
    for (int64_t k = 0; k < depth; k++, line += pace) {
        if (lines) __builtin_prefetch(lines[line / ONE_LINE], 0, 2);
        vector lanes[TILE_VECTORS];
        UNROLL for (int v = 0; v < n_vectors; v++) lanes[v] = AT(group + k * LANES + v * WIDTH);
        UNROLL for (int r = 0; r < height; r++) {
            const real *entry = block + r * stride + k;
            UNROLL for (int v = 0; v < n_vectors; v++) {
                vector sum = TYPED(add_product)(product, sums[r][v], entry, lanes[v]);
                PIN(sum);
                sums[r][v] = sum;
            }
        }
    }
    UNROLL for (int r = 0; r < height; r++)
        UNROLL for (int v = 0; v < TILE_VECTORS; v++) {
            real *out = dots + r * DOTS_STRIDE + v * WIDTH;
            if (resume) sums[r][v] = TYPED(add_sums)(product, sums[r][v], AT(out));
            AT(out) = sums[r][v];
        }
}

/* Each pass centres its own part of the rows into `part`, which so stays in the nearest cache. */
INLINE void TYPED(multiply_block)(mm_product product, const TYPED(block) *block, const real *lanes,
                                  int count, real *part, real *dots) {
    const int64_t n = TYPED(length)(product, block->rows), even_depth = even_share(n, DEPTH);
    const int n_tiles = round_up(count, LANES) / LANES * round_up(block->count, TILE_ROWS) / TILE_ROWS;
    const char *lines[TALL * (DEPTH / 8 + 2)];
    for (int64_t k = 0; k < n; k += even_depth) {
        const int64_t depth = smaller(even_depth, n - k), next = k + depth;
        for (int r = 0; r < block->count; r++)
            TYPED(read_part)(product, block->rows, block->index[r], k, depth, 0, part + r * DEPTH);
        const int n_lines =
            next == n ? TYPED(list_lines)(product, block->rows, block->index + block->count,
                                          block->n_following, 0, even_depth, lines)
                      : TYPED(list_lines)(product, block->rows, block->index,
                                          block->is_cached ? 0 : block->count, next,
                                          smaller(even_depth, n - next), lines);
        const uint32_t pace = (uint32_t)n_lines * ONE_LINE / (n_tiles * depth);
        uint32_t line = 0;
        for (int64_t lane = 0; lane < count; lane += LANES)
            for (int64_t r = 0; r < block->count; r += TILE_ROWS, line += pace * depth) {
#define MULTIPLY(lines, n_vectors)                                                                 \
    TYPED(multiply_tile)(product, part + r * DEPTH, DEPTH, lanes + lane * n + k * LANES, depth,    \
                         dots + r * DOTS_STRIDE + lane, k > 0, lines, line, pace, TILE_ROWS, n_vectors)
                if (product != MM_DOT && product != MM_LEVELS) /* slow enough to need no help in fetching */
                    MULTIPLY(NULL, TILE_VECTORS);
                else if (count - lane <= WIDTH)
                    MULTIPLY(n_lines ? lines : NULL, 1);
                else if (n_lines)
                    MULTIPLY(lines, TILE_VECTORS);
                else
                    MULTIPLY(NULL, TILE_VECTORS);
#undef MULTIPLY
            }
    }
}

/* The same sums for a few rows, whose time goes to reading the panel: so it is read in order. */
INLINE void TYPED(multiply_few)(mm_product product, const real *block, int n_rows, int64_t n,
                                const real *lanes, int width, real *dots) {
    const int64_t even_depth = even_share(n, DEPTH);
    for (int64_t lane = 0; lane < width; lane += LANES)
        for (int64_t k = 0; k < n; k += even_depth) {
            const real *group = lanes + lane * n + k * LANES;
            const int64_t depth = smaller(even_depth, n - k);
#define MULTIPLY(height)                                                                           \
    TYPED(multiply_tile)(product, block + k, n, group, depth, dots + lane, k > 0, NULL, 0, 0,      \
                         height, TILE_VECTORS)
            if (n_rows == 1)
                MULTIPLY(1);
            else
                MULTIPLY(FEW_ROWS);
#undef MULTIPLY
        }
}

/* Each product gets functions of its own, and so its own allocation of registers. */
#define MULTIPLIERS(product)                                                                       \
    static __attribute__((noinline)) void TYPED(block_##product)(                                  \
        const TYPED(block) *block, const real *lanes, int count, real *part, real *dots) {         \
        TYPED(multiply_block)(product, block, lanes, count, part, dots);                           \
    }                                                                                              \
    static __attribute__((noinline)) void TYPED(few_##product)(                                    \
        const real *block, int n_rows, int64_t n, const real *lanes, int width, real *dots) {      \
        TYPED(multiply_few)(product, block, n_rows, n, lanes, width, dots);                        \
    }
MULTIPLIERS(MM_DOT)
MULTIPLIERS(MM_OVERLAP)
MULTIPLIERS(MM_HARMONIC)
WITH_LEVELS(MULTIPLIERS(MM_LEVELS), )
#undef MULTIPLIERS
