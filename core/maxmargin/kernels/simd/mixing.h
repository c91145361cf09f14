/* Template: each machine's weighted sum of a block of kernel values, in double.
 * A row gets the same sums alone as in a block: both add the even and the odd terms apart. */

#define DOUBLES (VECTOR_BYTES / 8)
typedef double TYPED(wide) __attribute__((vector_size(VECTOR_BYTES)));
typedef real TYPED(narrow) __attribute__((vector_size(DOUBLES * sizeof(real)), may_alias));

INLINE TYPED(wide) TYPED(widen)(TYPED(narrow) values) {
#if !IS_DOUBLE && defined(WIDEN_float) /* GCC converts each half apart */
    return WIDEN_float(values);
#else
    return __builtin_convertvector(values, TYPED(wide));
#endif
}

INLINE void TYPED(mix_one)(const mm_mixture *mixture, const real *values, double *out) {
    const double *factors = mixture->coefficients;
    const int32_t *columns = mixture->columns;
    for (int64_t machine = 0; machine < mixture->n_machines; machine++) {
        const int64_t end = mixture->starts[machine + 1];
        int64_t at = mixture->starts[machine];
        TYPED(wide) even = {0}, odd = {0}; /* vectors, so that the compiler rounds them as below */
        for (; at + 1 < end; at += 2) {
            even += factors[at] * (TYPED(wide)){values[columns[at]]};
            odd += factors[at + 1] * (TYPED(wide)){values[columns[at + 1]]};
        }
        if (at < end) even += factors[at] * (TYPED(wide)){values[columns[at]]};
        out[machine] = (even + odd)[0];
    }
}

INLINE void TYPED(add_term)(const mm_mixture *mixture, int64_t at, const real *turned,
                            TYPED(wide) *sums) {
    const TYPED(narrow) *values = (const TYPED(narrow) *)(turned + (int64_t)mixture->columns[at] * WIDTH);
    UNROLL for (int part = 0; part < WIDTH / DOUBLES; part++)
        sums[part] += mixture->coefficients[at] * TYPED(widen)(values[part]);
}

/* Turns the rows into lanes, so that one instruction applies a coefficient to many. */
INLINE void TYPED(mix_many)(const mm_mixture *mixture, const real *values, int64_t width, int n_rows,
                            real *turned, double *out) {
    for (int64_t left = 0; left < width; left += WIDTH) {
        vector square[WIDTH];
        UNROLL for (int r = 0; r < WIDTH; r++)
            square[r] = AT(values + smaller(r, n_rows - 1) * width + left);
        TYPED(transpose)(square);
        UNROLL for (int v = 0; v < WIDTH; v++) AT(turned + (left + v) * WIDTH) = square[v];
    }
    for (int64_t machine = 0; machine < mixture->n_machines; machine++) {
        const int64_t end = mixture->starts[machine + 1];
        int64_t at = mixture->starts[machine];
        TYPED(wide) even[WIDTH / DOUBLES] = {{0}}, odd[WIDTH / DOUBLES] = {{0}};
        for (; at + 1 < end; at += 2) {
            TYPED(add_term)(mixture, at, turned, even);
            TYPED(add_term)(mixture, at + 1, turned, odd);
        }
        if (at < end) TYPED(add_term)(mixture, at, turned, even);
        double sums[WIDTH];
        UNROLL for (int part = 0; part < WIDTH / DOUBLES; part++) {
            const TYPED(wide) both = even[part] + odd[part];
            memcpy(sums + part * DOUBLES, &both, sizeof both);
        }
        for (int r = 0; r < n_rows; r++) out[r * mixture->n_machines + machine] = sums[r];
    }
}

static int TYPED(mix)(const mm_mixture *mixture, const void *values, int64_t width, int n_rows,
                      double *out) {
    if (n_rows == 1) {
        TYPED(mix_one)(mixture, values, out);
        return 0;
    }
    mm_buffer turned = {0};
    if (mm_reserve(&turned, width * VECTOR_BYTES)) return -1;
    for (int top = 0; top < n_rows; top += WIDTH)
        TYPED(mix_many)(mixture, (const real *)values + top * width, width,
                        smaller(WIDTH, n_rows - top), turned.data, out + top * mixture->n_machines);
    mm_release(&turned);
    return 0;
}
