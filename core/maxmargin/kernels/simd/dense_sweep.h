/* Template: dense rows pass a panel a block at a time, and their products go on to a sink. */

static int TYPED(sweep_dense)(const mm_kernel *kernel, const mm_panel *panel, const mm_rows *rows,
                              const int32_t *index, int64_t count, const mm_sink *sink) {
    const mm_product product = TYPED(product_for)(mm_product_of(kernel->kind), panel->rows);
    const int64_t n = TYPED(length)(product, rows);
    const int is_long = rows->n_features > 64;
    /* Long rows go in tall blocks, which share the cost of fetching the panel. */
    const int height = smaller(is_long ? TALL : 12, round_up(count, TILE_ROWS));
    const int has_few = (count - 1) % height < FEW_ROWS;
    const int skips = product == MM_LEVELS && WITH_SKIPPING(suits_skipping(rows, index, count), 0);
    mm_buffer scratch = {0};
    if (mm_reserve(&scratch, (height * (DOTS_STRIDE + DEPTH) + has_few * FEW_ROWS * n) * sizeof(real)))
        return -1;
    real *dots = scratch.data, *part = dots + height * DOTS_STRIDE, *few = part + height * DEPTH;

    for (int64_t top = 0; top < count; top += height) {
        const int n_rows = smaller(height, count - top);
        if (n_rows <= FEW_ROWS) {
            for (int r = 0; r < n_rows; r++)
                TYPED(read_part)(product, rows, index[top + r], 0, n, 0, few + r * n);
            if (n_rows > 1) memset(few + n_rows * n, 0, (FEW_ROWS - n_rows) * n * sizeof(real));
        } else {
            memset(part + n_rows * DEPTH, 0, (height - n_rows) * DEPTH * sizeof(real));
        }
        for (int lane = 0; lane < panel->width; lane += CHUNK) {
            const int width = smaller(CHUNK, panel->width - lane);
            const real *lanes = (const real *)panel->lanes.data + lane * n;
            const int looks_ahead = is_long && lane + width == panel->width;
            const TYPED(block) block = {rows, index + top, n_rows,
                                        looks_ahead * smaller(height, count - top - n_rows), lane > 0};
#define CALL(product)                                                                              \
    if (n_rows <= FEW_ROWS)                                                                        \
        TYPED(few_##product)(few, n_rows, n, lanes, width, dots);                                  \
    else                                                                                           \
        TYPED(block_##product)(&block, lanes, smaller(width, panel->count - lane), part, dots)
            if (skips && n_rows > FEW_ROWS) {
                WITH_SKIPPING(block_skipping(&block, lanes, width, part, dots), (void)0);
            } else if (product == MM_LEVELS) {
                WITH_LEVELS(CALL(MM_LEVELS), (void)0);
            } else {
                FOR_THE_PRODUCT(product)
            }
#undef CALL
            for (int r = 0; r < n_rows; r++) {
                real *own = dots + r * DOTS_STRIDE;
                if (product == MM_LEVELS)
                    WITH_LEVELS(TYPED(finish_levels)(panel, rows, index[top + r], lane, width, own), (void)0);
                TYPED(deliver)(kernel, panel, rows, index[top + r], top + r, lane, width, own, sink);
            }
            if (sink->lane_rows)
                TYPED(scatter)(panel, dots, DOTS_STRIDE, top, n_rows, lane, width, sink);
        }
    }
    mm_release(&scratch);
    return 0;
}

static int TYPED(fill_rows)(const mm_kernel *kernel, const mm_panel *whole, int first, int n_lanes,
                            const mm_rows *rows, const int32_t *index, int count, void *const *out) {
    const int64_t n = TYPED(length)(TYPED(product_for)(MM_DOT, whole->rows), whole->rows);
    mm_panel panel = {.rows = whole->rows, .count = n_lanes, .width = round_up(n_lanes, LANES)};
    panel.members.data = (int32_t *)whole->members.data + first;
    panel.norms.data = (real *)whole->norms.data + first;
    panel.lanes.data = (real *)whole->lanes.data + first * n;
    if (whole->level_terms.data) panel.level_terms.data = (uint32_t *)whole->level_terms.data + first;
    mm_buffer scratch = {0};
    int status = mm_reserve(&scratch, TALL * panel.width * sizeof(real));
    const mm_sink sink = {.matrix = scratch.data, .stride = panel.width};
    const int height = round_up(even_share(count, TALL), TILE_ROWS);
    for (int top = 0; top < count && !status; top += height) {
        const int n_rows = smaller(height, count - top);
        status = TYPED(sweep_dense)(kernel, &panel, rows, index + top, n_rows, &sink);
        for (int r = 0; r < n_rows; r++)
            memcpy((real *)out[top + r] + first, (real *)scratch.data + r * panel.width,
                   n_lanes * sizeof(real));
    }
    mm_release(&scratch);
    return status;
}
