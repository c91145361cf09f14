/* Template: dot products of dense rows, blocked for the caches as a matrix product is.
 * A panel's lanes lie as [group of LANES rows][feature][row in the group]. */

/* Features summed in one pass. Short passes stay in L1, and round less than one long sum. */
#define DEPTH 160
#define FEW_ROWS 4                         /* no more than any TILE_ROWS */
#define STRETCH (1024 / (int)sizeof(real)) /* lanes finished at a time */
#define DOTS_STRIDE (STRETCH + 16)         /* no power of two, to spread over cache sets */

INLINE void TYPED(centre_row)(const mm_rows *rows, int64_t row, real *restrict out, int stride) {
    const int64_t n = rows->n_features;
    if (rows->is_double) {
        const double *x = (const double *)rows->values + row * n, *centre = rows->centre;
        for (int64_t k = 0; k < n; k++) out[k * stride] = (real)(x[k] - centre[k]);
    } else {
        const float *x = (const float *)rows->values + row * n, *centre = rows->centre;
        for (int64_t k = 0; k < n; k++) out[k * stride] = (real)x[k] - (real)centre[k];
    }
}

static int TYPED(pack_dense)(mm_panel *panel, const int32_t *index) {
    const int64_t n = panel->rows->n_features;
    if (mm_reserve(&panel->lanes, panel->width * n * sizeof(real))) return -1;
    real *lanes = panel->lanes.data;
    if (panel->count < panel->width)
        memset(lanes + (panel->width - LANES) * n, 0, LANES * n * sizeof(real));
    for (int lane = 0; lane < panel->count; lane++) {
        real *group = lanes + (lane - lane % LANES) * n;
        TYPED(centre_row)(panel->rows, index[lane], group + lane % LANES, LANES);
    }
    return 0;
}

/* The rows of the next block, fetched from memory while this block is multiplied. */
typedef struct {
    const char *values;
    const int32_t *index;
    int64_t row_bytes, done_bytes;
    int n_rows;
} TYPED(lookahead);

#define FETCH_BYTES 32 /* for each feature that a tile multiplies */

INLINE const char *TYPED(next_fetch)(TYPED(lookahead) *ahead, int64_t depth) {
    const char *address = ahead->values + *ahead->index * ahead->row_bytes + ahead->done_bytes;
    ahead->done_bytes += depth * FETCH_BYTES;
    if (ahead->done_bytes >= ahead->row_bytes) {
        ahead->done_bytes = 0;
        ahead->index++;
        ahead->n_rows--;
    }
    return address;
}

/* height x LANES dot products over `depth` features, held in registers. PIN stops the compiler
 * from hoisting all the broadcasts, for which it would spill the sums. */
INLINE void TYPED(multiply_tile)(const real *block, int64_t n_features, const real *group,
                                 int64_t depth, real *dots, int resume, const char *fetch,
                                 int height) {
    vector sums[TILE_ROWS][TILE_VECTORS];
    UNROLL for (int r = 0; r < height; r++)
        UNROLL for (int v = 0; v < TILE_VECTORS; v++) sums[r][v] = (vector){0};
    for (int64_t k = 0; k < depth; k++) {
        if (fetch) __builtin_prefetch(fetch + k * FETCH_BYTES, 0, 2);
        vector lanes[TILE_VECTORS];
        UNROLL for (int v = 0; v < TILE_VECTORS; v++) lanes[v] = AT(group + k * LANES + v * WIDTH);
        UNROLL for (int r = 0; r < height; r++) {
            const vector entry = SPLAT(block[r * n_features + k]);
            UNROLL for (int v = 0; v < TILE_VECTORS; v++) {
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
                                                            int64_t n, const real *lanes, int width,
                                                            real *dots, TYPED(lookahead) *ahead) {
    const int64_t even_depth = TYPED(even_depth)(n);
    for (int64_t k = 0; k < n; k += even_depth) {
        const int64_t depth = smaller(even_depth, n - k);
        for (int64_t lane = 0; lane < width; lane += LANES)
            for (int64_t r = 0; r < n_rows; r += TILE_ROWS) {
#define MULTIPLY(resume, fetch)                                                                    \
    TYPED(multiply_tile)(block + r * n + k, n, lanes + lane * n + k * LANES, depth,                \
                         dots + r * DOTS_STRIDE + lane, resume, fetch, TILE_ROWS)
                if (ahead->n_rows) {
                    const char *fetch = TYPED(next_fetch)(ahead, depth);
                    MULTIPLY(k > 0, fetch);
                } else {
                    MULTIPLY(k > 0, NULL);
                }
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
            if (n_rows == 1)
                TYPED(multiply_tile)(block + k, n, group, depth, dots + lane, k > 0, NULL, 1);
            else
                TYPED(multiply_tile)(block + k, n, group, depth, dots + lane, k > 0, NULL, FEW_ROWS);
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
        for (int r = 0; r < n_rows; r++) TYPED(centre_row)(rows, index[top + r], block + r * n, 1);
        memset(block + n_rows * n, 0, (round_up(n_rows, TILE_ROWS) - n_rows) * n * sizeof(real));
        TYPED(lookahead) ahead = {
            .values = rows->values,
            .index = index + top + n_rows,
            .row_bytes = n * (rows->is_double ? 8 : 4),
            .n_rows = n <= 64 ? 0 : smaller(height, count - top - n_rows),
        };
        for (int lane = 0; lane < panel->width; lane += STRETCH) {
            const int width = smaller(STRETCH, panel->width - lane);
            const real *lanes = (const real *)panel->lanes.data + lane * n;
            if (n_rows <= FEW_ROWS)
                TYPED(multiply_few)(block, n_rows, n, lanes, width, dots);
            else
                TYPED(multiply_block)(block, n_rows, n, lanes, width, dots, &ahead);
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
