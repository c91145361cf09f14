/* Template: a working set's own kernel matrix, of which only the upper half is computed or fetched.
 * It is taken in bands of WIDTH rows, and its rows are padded to whole vectors. */

/* Writes a square of a band's values as rows of `out`, those that exist. */
INLINE void TYPED(store_square)(const vector *square, real *out, int64_t stride, int row, int column,
                                int count) {
    UNROLL for (int r = 0; r < WIDTH; r++)
        if (row + r < count) AT(out + (row + r) * stride + column) = square[r];
}

INLINE const real *TYPED(lanes_from)(const mm_panel *panel, int lane) {
    const real *lanes = panel->lanes.data;
    return lanes + (lane - lane % LANES) * panel->rows->n_features + lane % LANES;
}

INLINE void TYPED(band_of_kind)(mm_kernel_kind kind, const mm_kernel *kernel, const mm_panel *panel,
                                int top, real *out, int64_t stride) {
    const real *norms = panel->norms.data, *rows = TYPED(lanes_from)(panel, top);
    const real gamma = kernel->gamma, coef0 = kernel->coef0;
    const int64_t n = panel->rows->n_features;
    for (int left = top; left < panel->width; left += WIDTH) {
        const real *columns = TYPED(lanes_from)(panel, left);
        vector square[WIDTH] = {{0}};
        for (int64_t k = 0; k < n; k++)
            UNROLL for (int r = 0; r < WIDTH; r++)
                square[r] += TYPED(multiply)(mm_product_of(kind), SPLAT(rows[k * LANES + r]),
                                             AT(columns + k * LANES));
        UNROLL for (int r = 0; r < WIDTH; r++)
            square[r] = TYPED(kernel_value)(kind, square[r], norms[top + r], AT(norms + left), gamma,
                                            coef0, kernel->degree);
        TYPED(store_square)(square, out, stride, top, left, panel->count);
        TYPED(transpose)(square);
        TYPED(store_square)(square, out, stride, left, top, panel->count);
    }
}

static void TYPED(square_band)(const mm_kernel *kernel, const mm_panel *panel, int first, void *out,
                               int64_t stride) {
#define CALL(kind) TYPED(band_of_kind)(kind, kernel, panel, top, out, stride)
    for (int top = first; top < first + LANES; top += WIDTH) FOR_THE_KIND(kernel->kind)
#undef CALL
}

static void TYPED(gather)(void *const segments[2], void *const next[2], const mm_place *places,
                          int count, void *out) {
    for (int at = 0; at < count; at++) {
        const mm_place cell = places[at];
        __builtin_prefetch((const real *)next[cell.group] + cell.place, 0, 2);
        ((real *)out)[at] = ((const real *)segments[cell.group])[cell.place];
    }
}

static void TYPED(reflect)(void *matrix, int count, int64_t stride) {
    real *out = matrix;
    for (int top = 0; top < count; top += WIDTH) {
        const int end = smaller(top + WIDTH, count);
        for (int row = top; row < end; row++)
            for (int column = top; column < row; column++)
                out[row * stride + column] = out[column * stride + row];
        for (int left = top + WIDTH; left < count; left += WIDTH) {
            vector square[WIDTH];
            UNROLL for (int r = 0; r < WIDTH; r++) square[r] = AT(out + (top + r) * stride + left);
            TYPED(transpose)(square);
            TYPED(store_square)(square, out, stride, left, top, count);
        }
    }
}
