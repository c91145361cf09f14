/* Template: sums of weighted kernel values in one pass, for rows so short or sparse that storing
 * their dot products would cost as much as computing them.
 *
 * Here the targets are in the lanes and the terms are broadcast, so each target's sum stays in its
 * lane. A term carries the kernel's constants, which leaves a product one step from its value. */

#define TERM_ROWS 4      /* dense terms multiplied at a time */
#define SPARSE_VECTORS 8 /* of targets that a sparse term meets at a time */
#define SPARSE_LANES (SPARSE_VECTORS * WIDTH)
#define SHORT_SUM 32 /* terms added in `real` before their sum goes to double */

INLINE real TYPED(norm_bias)(const mm_kernel *kernel, double norm) {
    return argument_of(kernel->kind) == MM_DISTANCE ? -LOG2_E * kernel->gamma * norm : 0;
}

static int TYPED(list_terms)(mm_terms *terms, const mm_kernel *kernel, const mm_rows *rows,
                             const int32_t *index, const double *weights, int32_t count) {
    const int64_t n = rows->n_features, *starts = rows->row_starts;
    const int height = terms->count = starts ? count : round_up(count, TERM_ROWS);
    int64_t n_entries = starts ? 0 : height * n;
    for (int t = 0; starts && t < count; t++) n_entries += starts[index[t] + 1] - starts[index[t]];
    if (mm_reserve(&terms->factors, 3 * height * sizeof(real)) ||
        mm_reserve(&terms->values, n_entries * sizeof(real)) ||
        (starts && mm_reserve(&terms->layout, (count + n_entries) * sizeof(int32_t))))
        return -1;

    real *factors = terms->factors.data, *values = terms->values.data;
    int32_t *layout = terms->layout.data;
    const mm_argument argument = argument_of(kernel->kind);
    const double scale =
        argument == MM_PLAIN ? 1 : kernel->gamma * (argument == MM_DISTANCE ? 2 * LOG2_E : 1);
    for (int t = 0; t < height; t++) {
        const int32_t row = index[smaller(t, count - 1)];
        factors[3 * t] =
            argument == MM_AFFINE ? kernel->coef0 : TYPED(norm_bias)(kernel, rows->norms[row]);
        factors[3 * t + 1] = t < count ? weights[t] : 0;
        factors[3 * t + 2] = rows->norms[row];
        if (starts) {
            *layout++ = starts[row + 1] - starts[row];
            for (int64_t at = starts[row]; at < starts[row + 1]; at++) {
                *layout++ = rows->columns[at] * SPARSE_LANES;
                *values++ = scale * ((const double *)rows->values)[at];
            }
        } else {
            const int64_t row_bytes = n * (rows->is_double ? 8 : 4);
            const char *next = (const char *)rows->values + index[smaller(t + 1, count - 1)] * row_bytes;
            for (int64_t at = 0; at < row_bytes; at += 64) __builtin_prefetch(next + at, 0, 2);
            TYPED(centre_row)(rows, row, values);
            for (int64_t k = 0; k < n; k++) *values++ *= (real)scale;
        }
    }
    return 0;
}

/* A term's weighted values, from its finished arguments against targets of these norms. */
INLINE vector TYPED(weighted)(mm_kernel_kind kind, real gamma, int degree, const real *factors,
                              vector argument, const real *norms) {
    return factors[1] * TYPED(finish)(kind, argument, factors[2], AT(norms), gamma, degree);
}

INLINE void TYPED(flush)(vector *parts, int n_vectors, double *restrict totals) {
    real lanes[SPARSE_LANES];
    UNROLL for (int v = 0; v < n_vectors; v++) {
        AT(lanes + v * WIDTH) = parts[v];
        parts[v] = (vector){0};
    }
    for (int lane = 0; lane < n_vectors * WIDTH; lane++) totals[lane] += lanes[lane];
}

INLINE void TYPED(sum_dense)(mm_kernel_kind kind, real gamma, int degree, const mm_terms *terms,
                             int64_t n, const real *group, const real *norms, const real *biases,
                             double *totals) {
    const real *factors = terms->factors.data, *values = terms->values.data;
    vector parts[TILE_VECTORS] = {{0}};
    for (int top = 0; top < terms->count; top += TERM_ROWS) {
        vector sums[TERM_ROWS][TILE_VECTORS];
        UNROLL for (int r = 0; r < TERM_ROWS; r++)
            UNROLL for (int v = 0; v < TILE_VECTORS; v++)
                sums[r][v] = factors[3 * (top + r)] + AT(biases + v * WIDTH);
        _Pragma("GCC unroll 2") for (int64_t k = 0; k < n; k++)
            UNROLL for (int r = 0; r < TERM_ROWS; r++)
                UNROLL for (int v = 0; v < TILE_VECTORS; v++)
                    sums[r][v] += values[(top + r) * n + k] * AT(group + k * LANES + v * WIDTH);
        UNROLL for (int r = 0; r < TERM_ROWS; r++)
            UNROLL for (int v = 0; v < TILE_VECTORS; v++)
                parts[v] += TYPED(weighted)(kind, gamma, degree, factors + 3 * (top + r), sums[r][v],
                                            norms + v * WIDTH);
        if ((top + TERM_ROWS) % SHORT_SUM == 0) TYPED(flush)(parts, TILE_VECTORS, totals);
    }
    TYPED(flush)(parts, TILE_VECTORS, totals);
}

INLINE void TYPED(sum_sparse)(mm_kernel_kind kind, real gamma, int degree, const mm_terms *terms,
                              const real *strips, const real *norms, const real *biases,
                              double *totals) {
    const real *factors = terms->factors.data, *values = terms->values.data;
    const int32_t *layout = terms->layout.data;
    vector parts[SPARSE_VECTORS] = {{0}};
    for (int t = 0; t < terms->count; t++) {
        vector sums[SPARSE_VECTORS];
        UNROLL for (int v = 0; v < SPARSE_VECTORS; v++)
            sums[v] = factors[3 * t] + AT(biases + v * WIDTH);
        for (int left = *layout++; left; left--) {
            const real *strip = strips + *layout++, value = *values++;
            UNROLL for (int v = 0; v < SPARSE_VECTORS; v++) sums[v] += value * AT(strip + v * WIDTH);
        }
        UNROLL for (int v = 0; v < SPARSE_VECTORS; v++)
            parts[v] +=
                TYPED(weighted)(kind, gamma, degree, factors + 3 * t, sums[v], norms + v * WIDTH);
        if ((t + 1) % SHORT_SUM == 0) TYPED(flush)(parts, SPARSE_VECTORS, totals);
    }
    TYPED(flush)(parts, SPARSE_VECTORS, totals);
}

static void TYPED(sum_over_panel)(const mm_kernel *kernel, const mm_terms *terms,
                                  const mm_panel *panel, int64_t first, int64_t count, double *sums) {
    const int64_t n = panel->rows->n_features;
    const real unit_bias = TYPED(norm_bias)(kernel, 1);
    for (int64_t top = first; top < first + count; top += LANES) {
        const real *group = (const real *)panel->lanes.data + top * n;
        const real *norms = (const real *)panel->norms.data + top;
        real biases[LANES] __attribute__((aligned(64)));
        double totals[LANES] = {0};
        for (int lane = 0; lane < LANES; lane++) biases[lane] = unit_bias * norms[lane];
#define CALL(kind) \
    TYPED(sum_dense)(kind, kernel->gamma, kernel->degree, terms, n, group, norms, biases, totals)
        FOR_THE_DOT_KIND(kernel->kind)
#undef CALL
        const int n_lanes = smaller(LANES, first + count - top);
        for (int lane = 0; lane < n_lanes; lane++) sums[top + lane] += totals[lane];
    }
}

/* Sets the entries of these sparse rows in their strips, or else clears them. */
INLINE void TYPED(spread)(const mm_rows *rows, const int32_t *index, int count, int sets,
                          real *restrict strips) {
    for (int lane = 0; lane < count; lane++) {
        const int64_t end = rows->row_starts[index[lane] + 1];
        for (int64_t at = rows->row_starts[index[lane]]; at < end; at++)
            strips[rows->columns[at] * SPARSE_LANES + lane] =
                sets ? (real)((const double *)rows->values)[at] : 0;
    }
}

static int TYPED(sum_over_sparse)(const mm_kernel *kernel, const mm_terms *terms,
                                  const mm_rows *rows, const int32_t *index, int64_t count,
                                  double *sums) {
    const size_t strip_bytes = rows->n_features * SPARSE_LANES * sizeof(real);
    mm_buffer scratch = {0};
    if (mm_reserve(&scratch, strip_bytes)) return -1;
    real *strips = memset(scratch.data, 0, strip_bytes);
    for (int64_t top = 0; top < count; top += SPARSE_LANES) {
        const int n_lanes = smaller(SPARSE_LANES, count - top);
        real biases[SPARSE_LANES] __attribute__((aligned(64))) = {0}, norms[SPARSE_LANES] = {0};
        double totals[SPARSE_LANES] = {0};
        for (int lane = 0; lane < n_lanes; lane++) {
            norms[lane] = rows->norms[index[top + lane]];
            biases[lane] = TYPED(norm_bias)(kernel, rows->norms[index[top + lane]]);
        }
        TYPED(spread)(rows, index + top, n_lanes, 1, strips);
#define CALL(kind) \
    TYPED(sum_sparse)(kind, kernel->gamma, kernel->degree, terms, strips, norms, biases, totals)
        FOR_THE_DOT_KIND(kernel->kind)
#undef CALL
        TYPED(spread)(rows, index + top, n_lanes, 0, strips);
        for (int lane = 0; lane < n_lanes; lane++) sums[top + lane] += totals[lane];
    }
    mm_release(&scratch);
    return 0;
}

/* The other way round, for predictions: the terms are a panel's lanes, and a few rows at a time
 * pass a stretch of it. A row's sum has the same order whatever rows come with it. A short batch
 * takes a whole tile too: for fewer rows, compilers fuse other steps, and the last digit differs. */

INLINE void TYPED(sum_lanes)(mm_kernel_kind kind, int is_short, const mm_kernel *kernel,
                             const mm_panel *panel, const real *weights, int first, int last,
                             const mm_terms *rows, int top, int n_rows, double *sums) {
    const int height = TERM_ROWS;
    const int64_t n = panel->rows->n_features;
    const real *factors = (const real *)rows->factors.data + 3 * top;
    const real *values = (const real *)rows->values.data + top * n;
    const real unit_bias = TYPED(norm_bias)(kernel, 1), gamma = kernel->gamma;
    vector parts[TERM_ROWS] = {{0}};
    for (int lane = first; lane < last; lane += LANES) {
        const real *group = (const real *)panel->lanes.data + lane * n;
        const real *norms = (const real *)panel->norms.data + lane;
        vector dots[TERM_ROWS * TILE_VECTORS];
        UNROLL for (int r = 0; r < height; r++)
            UNROLL for (int v = 0; v < TILE_VECTORS; v++)
                dots[r * TILE_VECTORS + v] = factors[3 * r] + unit_bias * AT(norms + v * WIDTH);
        _Pragma("GCC unroll 2") for (int64_t k = 0; k < n; k++)
            UNROLL for (int r = 0; r < height; r++)
                UNROLL for (int v = 0; v < TILE_VECTORS; v++)
                    dots[r * TILE_VECTORS + v] += values[r * n + k] * AT(group + k * LANES + v * WIDTH);
        if (is_short) TYPED(short_exp2)(dots, height * TILE_VECTORS);
        UNROLL for (int r = 0; r < height; r++)
            UNROLL for (int v = 0; v < TILE_VECTORS; v++)
                parts[r] += AT(weights + lane + v * WIDTH) *
                            TYPED(finish)(is_short ? MM_linear : kind, dots[r * TILE_VECTORS + v],
                                          factors[3 * r + 2], AT(norms + v * WIDTH), gamma, kernel->degree);
    }
    UNROLL for (int r = 0; r < height; r++)
        if (top + r < n_rows) sums[top + r] += TYPED(total)(parts[r]);
}

static int TYPED(sum_over_lanes)(const mm_kernel *kernel, const mm_panel *panel, const void *weights,
                                 const mm_rows *rows, double *sums, int64_t count, int may_be_short) {
    enum { AT_ONCE = 96, STRETCH = 1024 };
    mm_terms listed = {0};
    int32_t index[AT_ONCE];
    const double unused[AT_ONCE] = {0};
    int status = 0;
    for (int64_t done = 0; done < count; done += AT_ONCE) {
        const int n_rows = smaller(AT_ONCE, count - done);
        for (int r = 0; r < n_rows; r++) index[r] = done + r;
        if ((status = TYPED(list_terms)(&listed, kernel, rows, index, unused, n_rows))) break;
        for (int first = 0; first < panel->width; first += STRETCH) {
            const int last = smaller(first + STRETCH, panel->width);
#define SUM(kind, is_short) \
    TYPED(sum_lanes)(kind, is_short, kernel, panel, weights, first, last, &listed, top, n_rows, sums + done)
#define CALL(kind) SUM(kind, 0)
            for (int top = 0; top < n_rows; top += TERM_ROWS)
                if (IS_DOUBLE && may_be_short && kernel->kind == MM_rbf)
                    SUM(MM_rbf, 1);
                else
                    FOR_THE_DOT_KIND(kernel->kind)
#undef CALL
#undef SUM
        }
    }
    mm_release_terms(&listed);
    return status;
}
