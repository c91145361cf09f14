/* Template: sums of weighted RBF values among sparse rows whose entries are all 1.
 *
 * The targets lie as a strip of bytes for each feature, so adding up a term's strips counts what it
 * shares with each. The value for a count c is exp(-gamma (n + m)) exp(2 gamma)^c, and PICK looks up
 * that power, PICK_BITS of c at a time. The caller keeps counts below 256, and powers in range. */
#if !IS_DOUBLE && defined(PICK)

#define GROUP_VECTORS 2 /* of bytes; each holds four vectors of targets, one in each byte of a lane */
#define GROUP (GROUP_VECTORS * VECTOR_BYTES)
#define N_DIGITS (8 / PICK_BITS)
typedef uint32_t counters __attribute__((vector_size(VECTOR_BYTES), may_alias));

static int pack_binary(mm_panel *panel, const mm_rows *rows, const int32_t *index, int32_t count) {
    const int64_t n = rows->n_features, *starts = rows->row_starts;
    panel->rows = rows;
    panel->count = count;
    panel->width = (int32_t)round_up(count, GROUP);
    if (mm_reserve(&panel->lanes, panel->width * n) || mm_reserve(&panel->norms, count)) return -1;
    for (int top = 0; top < count; top += GROUP) {
        uint8_t *strips = memset((uint8_t *)panel->lanes.data + top * n, 0, GROUP * n);
        for (int lane = 0; lane < smaller(GROUP, count - top); lane++) {
            const int64_t row = index[top + lane];
            const int byte = lane - lane % VECTOR_BYTES + lane % WIDTH * 4 + lane / WIDTH % 4;
            for (int64_t at = starts[row]; at < starts[row + 1]; at++)
                strips[rows->columns[at] * GROUP + byte] = 1;
            ((uint8_t *)panel->norms.data)[top + lane] = starts[row + 1] - starts[row];
        }
    }
    return 0;
}

/* `values` gets each digit's table of powers, and then exp(-gamma n) for every n. */
static int list_binary_terms(mm_terms *terms, const mm_kernel *kernel, const mm_rows *rows,
                             const int32_t *index, const double *weights, int32_t count) {
    const int64_t *starts = rows->row_starts;
    int64_t n_entries = 0;
    for (int t = 0; t < count; t++) n_entries += starts[index[t] + 1] - starts[index[t]];
    if (mm_reserve(&terms->factors, count * sizeof(real)) ||
        mm_reserve(&terms->values, N_DIGITS * VECTOR_BYTES + 256 * sizeof(double)) ||
        mm_reserve(&terms->layout, (count + n_entries) * sizeof(int32_t)))
        return -1;
    real *powers = terms->values.data, *factors = terms->factors.data;
    double *decays = (double *)(powers + N_DIGITS * WIDTH);
    for (int at = 0; at < N_DIGITS * WIDTH; at++) {
        const int shared = at % (1 << PICK_BITS) << at / WIDTH * PICK_BITS;
        powers[at] = exp(fmin(2 * kernel->gamma * shared, 80));
    }
    decays[0] = 1, decays[1] = exp(-kernel->gamma);
    for (int n = 2; n < 256; n++) decays[n] = decays[n - 1] > 1e-100 ? decays[n - 1] * decays[1] : 0;
    int32_t *layout = terms->layout.data;
    for (int t = 0; t < count; t++) {
        const int64_t first = starts[index[t]], end = starts[index[t] + 1];
        factors[t] = weights[t] * decays[end - first];
        *layout++ = end - first;
        for (int64_t at = first; at < end; at++) *layout++ = rows->columns[at] * GROUP;
    }
    terms->count = count;
    return 0;
}

INLINE void add_powers(const counters *shared, vector weighted, const real *powers, int n_digits,
                       vector *parts) {
    UNROLL for (int v = 0; v < 4 * GROUP_VECTORS; v++) {
        const counters count = shared[v / 4] >> 8 * (v % 4);
        vector value = PICK(weighted, count);
        UNROLL for (int digit = 1; digit < n_digits; digit++)
            value *= PICK(AT(powers + digit * WIDTH), count >> digit * PICK_BITS);
        parts[v] += value;
    }
}

static void sum_over_binary(const mm_kernel *kernel, const mm_terms *terms, const mm_panel *panel,
                            int64_t first, int64_t count, double *sums) {
    const real *powers = terms->values.data, *factors = terms->factors.data;
    const double *decays = (const double *)(powers + N_DIGITS * WIDTH);
    const uint8_t *norms = panel->norms.data;
    for (int64_t top = first; top < first + count; top += GROUP) {
        const char *strips = (const char *)panel->lanes.data + top * panel->rows->n_features;
        const int32_t *layout = terms->layout.data;
        vector parts[4 * GROUP_VECTORS] = {{0}};
        double totals[GROUP] = {0};
        for (int t = 0; t < terms->count; t++) {
            const int n_entries = *layout++;
            counters shared[GROUP_VECTORS] = {{0}};
            _Pragma("GCC unroll 2") for (int entry = 0; entry < n_entries; entry++)
                UNROLL for (int v = 0; v < GROUP_VECTORS; v++)
                    shared[v] += ((const counters *)(strips + layout[entry]))[v];
            layout += n_entries;
            const vector weighted = factors[t] * AT(powers);
            if (n_entries < 16)
                add_powers(shared, weighted, powers, 4 / PICK_BITS, parts);
            else if (n_entries < 64)
                add_powers(shared, weighted, powers, (5 + PICK_BITS) / PICK_BITS, parts);
            else
                add_powers(shared, weighted, powers, N_DIGITS, parts);
            if ((t + 1) % SHORT_SUM == 0) TYPED(flush)(parts, 4 * GROUP_VECTORS, totals);
        }
        TYPED(flush)(parts, 4 * GROUP_VECTORS, totals);
        for (int lane = 0; lane < smaller(GROUP, first + count - top); lane++)
            sums[top + lane] += totals[lane] * decays[norms[top + lane]];
    }
}
#endif
