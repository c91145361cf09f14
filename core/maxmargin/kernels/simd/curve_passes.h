/* Template: the two passes over all pairs of a batch that learning curves takes at each step. */

#define PAIR_VECTORS 4 /* of a row's values, which stay in registers over the columns */

/* A category counts against any other, so two different ones are the sum of their values apart. */
INLINE vector TYPED(category_gap)(const mm_batch *batch, int64_t row, int64_t first, vector gap) {
    const real *codes = batch->codes;
    return SELECT(AT(codes + first) != codes[row], gap, SPLAT(0));
}

static void TYPED(pair_values)(const mm_batch *batch, void *out) {
    const int64_t width = batch->width;
    const real *values = batch->values;
    for (int64_t row = 0; row < batch->n_rows; row++)
        for (int64_t first = 0; first < width; first += PAIR_VECTORS * WIDTH) {
            vector sums[PAIR_VECTORS] = {{0}};
            for (int64_t at = 0; at < batch->n_numeric * width; at += width)
                UNROLL for (int v = 0; v < PAIR_VECTORS; v++) {
                    const vector gap = AT(values + at + first + v * WIDTH) - values[at + row];
                    sums[v] += VMAX(gap, -gap);
                }
            for (int64_t at = batch->n_numeric * width; at < batch->n_columns * width; at += width)
                UNROLL for (int v = 0; v < PAIR_VECTORS; v++) {
                    const int64_t other = at + first + v * WIDTH;
                    const vector gap = AT(values + other) + values[at + row];
                    sums[v] += TYPED(category_gap)(batch, at + row, other, gap);
                }
            /* The floor keeps the factorisation's products clear of subnormals. */
            UNROLL for (int v = 0; v < PAIR_VECTORS; v++)
                AT((real *)out + row * width + first + v * WIDTH) =
                    TYPED(exp2)(VMAX(sums[v] * (real)-LOG2_E, SPLAT(-24)));
        }
}

static void TYPED(pair_slopes)(const mm_batch *batch, const void *factors, double *out) {
    const int64_t width = batch->width;
    for (int64_t row = 0; row < batch->n_rows; row++)
        for (int64_t column = 0; column < batch->n_columns; column++) {
            const real *values = (const real *)batch->values + column * width;
            const real *own = (const real *)factors + row * width;
            vector sums[PAIR_VECTORS] = {{0}};
            for (int64_t first = 0; first < width; first += PAIR_VECTORS * WIDTH)
                UNROLL for (int v = 0; v < PAIR_VECTORS; v++) {
                    const int64_t other = first + v * WIDTH, at = column * width;
                    const vector factor = AT(own + other), gap = values[row] - AT(values + other);
                    sums[v] += column < batch->n_numeric
                        ? SELECT(gap > 0, factor, SELECT(gap < 0, -factor, SPLAT(0)))
                        : TYPED(category_gap)(batch, at + row, at + other, factor);
                }
            UNROLL for (int v = 1; v < PAIR_VECTORS; v++) sums[0] += sums[v];
            out[column * batch->n_rows + row] = TYPED(total)(sums[0]);
        }
}
