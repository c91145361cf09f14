/* Template: dot products of dense rows, blocked for the caches as a matrix product is.
 * A panel's lanes lie as [group of LANES rows][feature][row in the group]. */

/* Features summed in one pass. Short passes stay in L1, and round less than one long sum. */
#define DEPTH 160
#define FEW_ROWS 4                         /* no more than any TILE_ROWS */
#define STRETCH (1024 / (int)sizeof(real)) /* lanes finished at a time */
#define DOTS_STRIDE (STRETCH + 16)         /* no power of two, to spread over cache sets */

#define PACKED_AT_ONCE 64 /* features, a multiple of every WIDTH */

INLINE void TYPED(centre_part)(const mm_rows *rows, int64_t row, int64_t first, int64_t count,
                               real *restrict out) {
    const int64_t start = row * rows->n_features + first;
    if (rows->is_double) {
        const double *x = (const double *)rows->values + start;
        const double *centre = (const double *)rows->centre + first;
        for (int64_t k = 0; k < count; k++) out[k] = (real)(x[k] - centre[k]);
    } else {
        const float *x = (const float *)rows->values + start;
        const float *centre = (const float *)rows->centre + first;
        for (int64_t k = 0; k < count; k++) out[k] = (real)x[k] - (real)centre[k];
    }
}

INLINE void TYPED(centre_row)(const mm_rows *rows, int64_t row, real *restrict out) {
    TYPED(centre_part)(rows, row, 0, rows->n_features, out);
}

INLINE vector TYPED(shuffle)(vector first, vector second, bits picks) {
#if defined(__clang__) /* which lacks GCC's built-in, but folds constant picks to the same */
    vector picked;
    UNROLL for (int lane = 0; lane < WIDTH; lane++)
        picked[lane] = (picks[lane] < WIDTH ? first : second)[picks[lane] % WIDTH];
    return picked;
#else
    return __builtin_shuffle(first, second, picks);
#endif
}

/* Turns WIDTH vectors about their diagonal, by interleaving their halves log2(WIDTH) times. */
INLINE void TYPED(transpose)(vector *square) {
    bits low, high;
    UNROLL for (int lane = 0; lane < WIDTH; lane++) {
        low[lane] = lane / 2 + lane % 2 * WIDTH;
        high[lane] = low[lane] + WIDTH / 2;
    }
    UNROLL for (int step = 1; step < WIDTH; step *= 2) {
        vector mixed[WIDTH];
        UNROLL for (int v = 0; v < WIDTH / 2; v++) {
            mixed[2 * v] = TYPED(shuffle)(square[v], square[v + WIDTH / 2], low);
            mixed[2 * v + 1] = TYPED(shuffle)(square[v], square[v + WIDTH / 2], high);
        }
        UNROLL for (int v = 0; v < WIDTH; v++) square[v] = mixed[v];
    }
}

static int TYPED(pack_dense)(mm_panel *panel, const int32_t *index) {
    const int64_t n = panel->rows->n_features;
    if (mm_reserve(&panel->lanes, panel->width * n * sizeof(real))) return -1;
    real part[WIDTH][PACKED_AT_ONCE] __attribute__((aligned(64))) = {{0}};
    for (int first = 0; first < panel->width; first += WIDTH) {
        real *lanes = (real *)panel->lanes.data + (first - first % LANES) * n + first % LANES;
        if (first + WIDTH > panel->count) memset(part, 0, sizeof part);
        for (int64_t k = 0; k < n; k += PACKED_AT_ONCE) {
            const int depth = smaller(PACKED_AT_ONCE, n - k);
            for (int lane = 0; lane < smaller(WIDTH, panel->count - first); lane++)
                TYPED(centre_part)(panel->rows, index[first + lane], k, depth, part[lane]);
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

/* The rows of the next block, fetched from memory while this block is multiplied. */
typedef struct {
    const char *values;
    const int32_t *index;
    int64_t row_bytes, done_bytes;
    int n_rows;
    int step; /* bytes for each feature that a tile multiplies */
} TYPED(lookahead);

/* An address for each of a tile's features. */
INLINE void TYPED(list_fetches)(TYPED(lookahead) *ahead, int depth, const char **addresses) {
    int at = 0;
    while (at < depth && ahead->n_rows) {
        const char *row = ahead->values + *ahead->index * ahead->row_bytes + ahead->done_bytes;
        const int count = smaller(depth - at, 1 + (ahead->row_bytes - ahead->done_bytes) / ahead->step);
        for (int k = 0; k < count; k++) addresses[at + k] = row + k * ahead->step;
        at += count;
        ahead->done_bytes += count * ahead->step;
        if (ahead->done_bytes >= ahead->row_bytes) {
            ahead->done_bytes = 0;
            ahead->index++;
            ahead->n_rows--;
        }
    }
    for (; at < depth; at++) addresses[at] = addresses[0];
}

/* The dot products of `height` rows with a group's first `n_vectors` over `depth` features, held
 * in registers. PIN stops the compiler from hoisting all the broadcasts and spilling the sums. */
INLINE void TYPED(multiply_tile)(const real *block, int64_t n_features, const real *group,
                                 int64_t depth, real *dots, int resume,
                                 const char *const *fetch, int height, int n_vectors) {
    vector sums[TILE_ROWS][TILE_VECTORS];
    UNROLL for (int r = 0; r < height; r++)
        UNROLL for (int v = 0; v < TILE_VECTORS; v++) sums[r][v] = (vector){0};
    for (int64_t k = 0; k < depth; k++) {
        if (fetch) __builtin_prefetch(fetch[k], 0, 2);
        vector lanes[TILE_VECTORS];
        UNROLL for (int v = 0; v < n_vectors; v++) lanes[v] = AT(group + k * LANES + v * WIDTH);
        UNROLL for (int r = 0; r < height; r++) {
            const vector entry = SPLAT(block[r * n_features + k]);
            UNROLL for (int v = 0; v < n_vectors; v++) {
                vector sum = sums[r][v] + entry * lanes[v];
                PIN(sum);
                sums[r][v] = sum;
            }
        }
    }
    UNROLL for (int r = 0; r < height; r++)
        UNROLL for (int v = 0; v < TILE_VECTORS; v++) {
            real *out = dots + r * DOTS_STRIDE + v * WIDTH;
            if (resume) sums[r][v] += AT(out);
            AT(out) = sums[r][v];
        }
}

INLINE int64_t TYPED(even_depth)(int64_t n_features) {
    const int64_t n_passes = (n_features + DEPTH - 1) / DEPTH;
    return (n_features + n_passes - 1) / n_passes;
}

static __attribute__((noinline)) void TYPED(multiply_block)(const real *block, int n_rows,
                                                            int64_t n, const real *lanes, int count,
                                                            real *dots, TYPED(lookahead) *ahead) {
    const int64_t even_depth = TYPED(even_depth)(n);
    for (int64_t k = 0; k < n; k += even_depth) {
        const int64_t depth = smaller(even_depth, n - k);
        for (int64_t lane = 0; lane < count; lane += LANES)
            for (int64_t r = 0; r < n_rows; r += TILE_ROWS) {
#define MULTIPLY(fetch, n_vectors)                                                                 \
    TYPED(multiply_tile)(block + r * n + k, n, lanes + lane * n + k * LANES, depth,                \
                         dots + r * DOTS_STRIDE + lane, k > 0, fetch, TILE_ROWS, n_vectors)
                const char *addresses[DEPTH], **fetch = ahead->n_rows ? addresses : NULL;
                if (fetch) TYPED(list_fetches)(ahead, depth, addresses);
                if (count - lane <= WIDTH)
                    MULTIPLY(fetch, 1);
                else if (fetch)
                    MULTIPLY(fetch, TILE_VECTORS);
                else
                    MULTIPLY(NULL, TILE_VECTORS);
#undef MULTIPLY
            }
    }
}

/* The same sums for a few rows, whose time goes to reading the panel: so it is read in order. */
static __attribute__((noinline)) void TYPED(multiply_few)(const real *block, int n_rows, int64_t n,
                                                          const real *lanes, int width, real *dots) {
    const int64_t even_depth = TYPED(even_depth)(n);
    for (int64_t lane = 0; lane < width; lane += LANES)
        for (int64_t k = 0; k < n; k += even_depth) {
            const real *group = lanes + lane * n + k * LANES;
            const int64_t depth = smaller(even_depth, n - k);
#define MULTIPLY(height)                                                                           \
    TYPED(multiply_tile)(block + k, n, group, depth, dots + lane, k > 0, NULL, height, TILE_VECTORS)
            if (n_rows == 1)
                MULTIPLY(1);
            else
                MULTIPLY(FEW_ROWS);
#undef MULTIPLY
        }
}

static int TYPED(sweep_dense)(const mm_kernel *kernel, const mm_panel *panel, const mm_rows *rows,
                              const int32_t *index, int64_t count, const mm_sink *sink) {
    const int64_t n = rows->n_features;
    /* Long rows go in tall blocks, which share the cost of fetching the panel. */
    const int height = smaller(n <= 64 || n > 65536 ? 12 : 48, round_up(count, TILE_ROWS));
    mm_buffer scratch = {0};
    if (mm_reserve(&scratch, height * (DOTS_STRIDE + n) * sizeof(real))) return -1;
    real *dots = scratch.data, *block = dots + height * DOTS_STRIDE;

    for (int64_t top = 0; top < count; top += height) {
        const int n_rows = smaller(height, count - top);
        for (int r = 0; r < n_rows; r++) TYPED(centre_row)(rows, index[top + r], block + r * n);
        memset(block + n_rows * n, 0, (round_up(n_rows, TILE_ROWS) - n_rows) * n * sizeof(real));
        TYPED(lookahead) ahead = {
            .values = rows->values,
            .index = index + top + n_rows,
            .row_bytes = n * (rows->is_double ? 8 : 4),
            .n_rows = n <= 64 ? 0 : smaller(height, count - top - n_rows),
            .step = panel->count <= 2 * LANES ? 64 : 32, /* few tiles must fetch faster */
        };
        for (int lane = 0; lane < panel->width; lane += STRETCH) {
            const int width = smaller(STRETCH, panel->width - lane);
            const real *lanes = (const real *)panel->lanes.data + lane * n;
            if (n_rows <= FEW_ROWS)
                TYPED(multiply_few)(block, n_rows, n, lanes, width, dots);
            else
                TYPED(multiply_block)(block, n_rows, n, lanes, smaller(width, panel->count - lane),
                                      dots, &ahead);
            for (int r = 0; r < n_rows; r++)
                TYPED(deliver)(kernel, panel, rows, index[top + r], top + r, lane, width,
                               dots + r * DOTS_STRIDE, sink);
            if (sink->lane_rows)
                TYPED(scatter)(panel, dots, DOTS_STRIDE, top, n_rows, lane, width, sink);
        }
    }
    mm_release(&scratch);
    return 0;
}

INLINE double TYPED(project_dense)(const mm_rows *rows, int64_t row, const double *direction) {
    const int64_t n = rows->n_features;
    double parts[8] = {0}, sum = 0;
#define PROJECT(type)                                                                              \
    {                                                                                              \
        const type *x = (const type *)rows->values + row * n, *centre = rows->centre;              \
        int64_t k = 0;                                                                             \
        for (; k + 8 <= n; k += 8)                                                                 \
            _Pragma("GCC unroll 1") for (int p = 0; p < 8; p++)                                    \
                parts[p] += ((double)x[k + p] - centre[k + p]) * direction[k + p];                 \
        for (; k < n; k++) sum += ((double)x[k] - centre[k]) * direction[k];                       \
    }
    if (rows->is_double) PROJECT(double) else PROJECT(float)
#undef PROJECT
    for (int p = 0; p < 4; p++) sum += parts[p] + parts[p + 4];
    return sum;
}
