/* Template: each machine's weighted sum of a block of kernel values, in double.
 * A row gets the same sums alone as in a block: both add the even and the odd terms apart. */

INLINE void TYPED(expand_one)(const mm_expansion *expansion, const real *values, double *out) {
    const double *factors = expansion->coefficients;
    const int32_t *columns = expansion->columns;
    for (int64_t machine = 0; machine < expansion->n_machines; machine++) {
        const int64_t end = expansion->starts[machine + 1];
        int64_t at = expansion->starts[machine];
        TYPED(wide) even = {0}, odd = {0}; /* vectors, so that the compiler rounds them as below */
        for (; at + 1 < end; at += 2) {
            even += factors[at] * (TYPED(wide)){values[columns[at]]};
            odd += factors[at + 1] * (TYPED(wide)){values[columns[at + 1]]};
        }
        if (at < end) even += factors[at] * (TYPED(wide)){values[columns[at]]};
        out[machine] = (even + odd)[0];
    }
}

INLINE void TYPED(add_term)(const mm_expansion *expansion, int64_t at, const real *transposed,
                            TYPED(wide) *sums) {
    const TYPED(narrow) *values =
        (const TYPED(narrow) *)(transposed + (int64_t)expansion->columns[at] * WIDTH);
    UNROLL for (int part = 0; part < WIDTH / DOUBLES; part++)
        sums[part] += expansion->coefficients[at] * TYPED(widen)(values[part]);
}

/* Transposes the rows into lanes, so that one instruction applies a coefficient to many. */
INLINE void TYPED(expand_many)(const mm_expansion *expansion, const real *values, int64_t width,
                               int n_rows, real *transposed, double *out) {
    for (int64_t left = 0; left < width; left += WIDTH) {
        vector square[WIDTH];
        UNROLL for (int r = 0; r < WIDTH; r++)
            square[r] = AT(values + smaller(r, n_rows - 1) * width + left);
        TYPED(transpose)(square);
        UNROLL for (int v = 0; v < WIDTH; v++) AT(transposed + (left + v) * WIDTH) = square[v];
    }
    for (int64_t machine = 0; machine < expansion->n_machines; machine++) {
        const int64_t end = expansion->starts[machine + 1];
        int64_t at = expansion->starts[machine];
        TYPED(wide) even[WIDTH / DOUBLES] = {{0}}, odd[WIDTH / DOUBLES] = {{0}};
        for (; at + 1 < end; at += 2) {
            TYPED(add_term)(expansion, at, transposed, even);
            TYPED(add_term)(expansion, at + 1, transposed, odd);
        }
        if (at < end) TYPED(add_term)(expansion, at, transposed, even);
        double sums[WIDTH];
        UNROLL for (int part = 0; part < WIDTH / DOUBLES; part++) {
            const TYPED(wide) both = even[part] + odd[part];
            memcpy(sums + part * DOUBLES, &both, sizeof both);
        }
        for (int r = 0; r < n_rows; r++) out[r * expansion->n_machines + machine] = sums[r];
    }
}

static int TYPED(expand)(const mm_expansion *expansion, const void *values, int64_t width, int n_rows,
                         double *out) {
    if (n_rows == 1) {
        TYPED(expand_one)(expansion, values, out);
        return 0;
    }
    mm_buffer transposed = {0};
    if (mm_reserve(&transposed, width * VECTOR_BYTES)) return -1;
    for (int top = 0; top < n_rows; top += WIDTH)
        TYPED(expand_many)(expansion, (const real *)values + top * width, width,
                           smaller(WIDTH, n_rows - top), transposed.data,
                           out + top * expansion->n_machines);
    mm_release(&transposed);
    return 0;
}
