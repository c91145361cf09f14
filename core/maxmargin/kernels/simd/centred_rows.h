/* Template: a row of `real`s, less its centre, against a vector of doubles. BLAS cannot mix
 * precisions, centre on the way, or fetch the next row meanwhile, and rows come in random order. */

#define DOUBLES (VECTOR_BYTES / 8)
typedef double TYPED(wide) __attribute__((vector_size(VECTOR_BYTES), may_alias, aligned(8)));
typedef real TYPED(narrow)
    __attribute__((vector_size(DOUBLES * sizeof(real)), may_alias, aligned(sizeof(real))));
#define WIDE_AT(pointer) (*(TYPED(wide) *)(pointer))
/* Less than a vector is left, so the compiler must not set up a vector loop for it. */
#define FOR_THE_REST(k, n) UNROLL for (int left = DOUBLES - 1; left && k < n; left--, k++)

INLINE TYPED(wide) TYPED(widen)(TYPED(narrow) values) {
#if !IS_DOUBLE && defined(WIDEN_float) /* GCC converts each half apart */
    return WIDEN_float(values);
#else
    return __builtin_convertvector(values, TYPED(wide));
#endif
}

INLINE TYPED(wide) TYPED(centred)(const real *x, const double *centre, int64_t at) {
    return TYPED(widen)(*(const TYPED(narrow) *)(x + at)) - WIDE_AT(centre + at);
}

/* With a `last_row`, first adds `factor` times it to the direction, while the row is still on its
 * way from memory. */
INLINE double TYPED(add_and_dot)(const real *last_row, double factor, const real *x,
                                 const double *centre, double *direction, int64_t n, const real *next) {
#define DIRECTION(at)                                                                              \
    (last_row ? WIDE_AT(direction + at) += factor * TYPED(centred)(last_row, centre, at)           \
              : WIDE_AT(direction + at))
    TYPED(wide) sums[4] = {{0}};
    int64_t k = 0;
    for (; k + 4 * DOUBLES <= n; k += 4 * DOUBLES)
        UNROLL for (int part = 0; part < 4; part++) {
            const int64_t at = k + part * DOUBLES;
            if (part * DOUBLES * sizeof(real) % 64 == 0) __builtin_prefetch(next + at, 0, 2);
            sums[part] += TYPED(centred)(x, centre, at) * DIRECTION(at);
        }
    __builtin_prefetch(next + k, 0, 2);
    __builtin_prefetch(next + n - 1, 0, 2);
    TYPED(wide) total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    for (; k + DOUBLES <= n; k += DOUBLES) total += TYPED(centred)(x, centre, k) * DIRECTION(k);
#undef DIRECTION
    double halves[2] = {0, 0};
    UNROLL for (int lane = 0; lane < DOUBLES; lane++) halves[lane % 2] += total[lane];
    FOR_THE_REST(k, n) {
        if (last_row) direction[k] += factor * (last_row[k] - centre[k]);
        halves[0] += (x[k] - centre[k]) * direction[k];
    }
    return halves[0] + halves[1];
}

INLINE double TYPED(row_dot)(const void *row, const double *centre, const double *direction,
                             int64_t n, const void *next_row) {
    return TYPED(add_and_dot)(NULL, 0, row, centre, (double *)direction, n, next_row);
}

static __attribute__((nonnull)) double TYPED(row_add_dot)(const void *last_row, double factor,
                                                          const void *row, const double *centre,
                                                          double *direction, int64_t n,
                                                          const void *next_row) {
    return TYPED(add_and_dot)(last_row, factor, row, centre, direction, n, next_row);
}

static void TYPED(row_add)(const void *row, const double *centre, double *sum, int64_t n,
                           double factor) {
    const real *x = row;
    int64_t k = 0;
    for (; k + DOUBLES <= n; k += DOUBLES) WIDE_AT(sum + k) += factor * TYPED(centred)(x, centre, k);
    FOR_THE_REST(k, n) sum[k] += factor * (x[k] - centre[k]);
}

static double TYPED(row_norm)(const void *row, const double *centre, int64_t n) {
    const real *x = row;
    TYPED(wide) squares = {0};
    double sum = 0;
    int64_t k = 0;
    for (; k + DOUBLES <= n; k += DOUBLES)
        squares += TYPED(centred)(x, centre, k) * TYPED(centred)(x, centre, k);
    FOR_THE_REST(k, n) sum += (x[k] - centre[k]) * (x[k] - centre[k]);
    for (int lane = 0; lane < DOUBLES; lane++) sum += squares[lane];
    return sum;
}

static void TYPED(project)(const mm_rows *rows, const int32_t *index, int64_t count,
                           const double *direction, double *sums) {
    const int64_t n = rows->n_features, *starts = rows->row_starts;
    const real *values = rows->values;
    for (int64_t r = 0; r < count; r++) {
        double sum = 0;
        if (starts)
            for (int64_t at = starts[index[r]]; at < starts[index[r] + 1]; at++)
                sum += values[at] * direction[rows->columns[at]];
        else
            sum = TYPED(row_dot)(values + index[r] * n, rows->wide_centre, direction, n,
                                 values + index[smaller(r + 1, count - 1)] * n);
        sums[r] += sum;
    }
}

/* A part of a row, less its centre, in `real`. */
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
