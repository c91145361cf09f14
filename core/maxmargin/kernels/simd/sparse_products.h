/* Template: products of sparse rows. A feature that many of the panel's rows have is a dense
 * strip, multiplied by vectors; a rare one is a list of postings. So one-hot data runs at vector
 * speed, text costs only its matches, and memory follows the non-zeros whatever the width. */

#define STRIP_SHARE 16 /* a strip pays once one lane in this many has the feature */

static int TYPED(pack_sparse)(mm_panel *panel, const int32_t *index) {
    const mm_rows *rows = panel->rows;
    const int64_t *starts = rows->row_starts;
    int64_t n_entries = 0, n_slots = 16;
    for (int lane = 0; lane < panel->count; lane++)
        n_entries += starts[index[lane] + 1] - starts[index[lane]];
    while (n_slots < 2 * smaller(n_entries, rows->n_features)) n_slots *= 2;
    if (mm_reserve(&panel->features, n_slots * sizeof(mm_feature))) return -1;
    panel->feature_mask = (uint32_t)(n_slots - 1);
    mm_feature *table = panel->features.data;
    for (int64_t slot = 0; slot < n_slots; slot++) table[slot] = (mm_feature){-1, 0, -1, 0};

    for (int lane = 0; lane < panel->count; lane++)
        for (int64_t at = starts[index[lane]]; at < starts[index[lane] + 1]; at++) {
            mm_feature *feature = find_feature(panel, rows->columns[at]);
            feature->column = rows->columns[at];
            feature->count++;
        }
    int64_t n_strips = 0, n_postings = 0;
    for (mm_feature *feature = table; feature < table + n_slots; feature++) {
        if ((int64_t)feature->count * STRIP_SHARE >= panel->width && feature->count) {
            feature->strip = (int32_t)n_strips++;
        } else {
            feature->first_posting = n_postings;
            n_postings += feature->count;
        }
        feature->count = 0;
    }
    const size_t strip_bytes = n_strips * panel->width * sizeof(real);
    if (mm_reserve(&panel->lanes, strip_bytes) ||
        mm_reserve(&panel->posting_lanes, n_postings * sizeof(int32_t)) ||
        mm_reserve(&panel->posting_values, n_postings * sizeof(real)))
        return -1;

    real *strips = memset(panel->lanes.data, 0, strip_bytes);
    for (int lane = 0; lane < panel->count; lane++)
        for (int64_t at = starts[index[lane]]; at < starts[index[lane] + 1]; at++) {
            mm_feature *feature = find_feature(panel, rows->columns[at]);
            const real value = ((const double *)rows->values)[at];
            if (feature->strip >= 0) {
                strips[(int64_t)feature->strip * panel->width + lane] = value;
            } else {
                const int64_t posting = feature->first_posting + feature->count++;
                ((int32_t *)panel->posting_lanes.data)[posting] = lane;
                ((real *)panel->posting_values.data)[posting] = value;
            }
        }
    return 0;
}

typedef struct {
    const real *strip;
    real value;
} TYPED(term);

INLINE void TYPED(add_strips)(mm_product product, const TYPED(term) *terms, int n_terms, int lane,
                              int n_vectors, real *dots) {
    vector sums[8] = {{0}};
    for (int t = 0; t < n_terms; t++) {
        const vector value = SPLAT(terms[t].value);
        const real *strip = terms[t].strip + lane;
        UNROLL for (int v = 0; v < n_vectors; v++)
            sums[v] += TYPED(multiply)(product, value, AT(strip + v * WIDTH));
    }
    UNROLL for (int v = 0; v < n_vectors; v++) AT(dots + lane + v * WIDTH) = sums[v];
}

INLINE void TYPED(multiply_sparse)(mm_product product, const mm_panel *panel, const mm_rows *rows,
                                   int64_t row, TYPED(term) *terms, const mm_feature **rare,
                                   real *rare_values, real *restrict dots) {
    int n_terms = 0, n_rare = 0;
    for (int64_t at = rows->row_starts[row]; at < rows->row_starts[row + 1]; at++) {
        const mm_feature *feature = find_feature(panel, rows->columns[at]);
        const real value = ((const double *)rows->values)[at];
        if (feature->strip >= 0) {
            const real *strips = panel->lanes.data;
            terms[n_terms++] = (TYPED(term)){strips + (int64_t)feature->strip * panel->width, value};
        } else if (feature->count) {
            rare[n_rare] = feature;
            rare_values[n_rare++] = value;
        }
    }
    int lane = 0;
    for (; lane + 8 * WIDTH <= panel->width; lane += 8 * WIDTH)
        TYPED(add_strips)(product, terms, n_terms, lane, 8, dots);
    for (; lane < panel->width; lane += LANES)
        TYPED(add_strips)(product, terms, n_terms, lane, TILE_VECTORS, dots);
    for (int f = 0; f < n_rare; f++) {
        const int32_t *lanes = (const int32_t *)panel->posting_lanes.data + rare[f]->first_posting;
        const real *values = (const real *)panel->posting_values.data + rare[f]->first_posting;
        for (int p = 0; p < rare[f]->count; p++)
            dots[lanes[p]] += product == MM_DOT
                                  ? rare_values[f] * values[p]
                                  : TYPED(multiply)(product, SPLAT(rare_values[f]), SPLAT(values[p]))[0];
    }
}

static int TYPED(sweep_sparse)(const mm_kernel *kernel, const mm_panel *panel, const mm_rows *rows,
                               const int32_t *index, int64_t count, const mm_sink *sink) {
    int64_t longest = 0;
    for (int64_t r = 0; r < count; r++) {
        const int64_t length = rows->row_starts[index[r] + 1] - rows->row_starts[index[r]];
        if (length > longest) longest = length;
    }
    const int height = sink->lane_rows ? 16 : 1; /* scatter whole cache lines */
    const int64_t stride = panel->width + 16;
    mm_buffer scratch = {0};
    if (mm_reserve(&scratch, height * stride * sizeof(real) +
                                 longest * (sizeof(TYPED(term)) + sizeof(void *) + sizeof(real))))
        return -1;
    real *dots = scratch.data;
    TYPED(term) *terms = (TYPED(term) *)(dots + height * stride);
    const mm_feature **rare = (const mm_feature **)(terms + longest);
    real *rare_values = (real *)(rare + longest);

    for (int64_t top = 0; top < count; top += height) {
        const int n_rows = smaller(height, count - top);
        for (int r = 0; r < n_rows; r++) {
            real *row_dots = dots + r * stride;
#define CALL(product)                                                                              \
    TYPED(multiply_sparse)(product, panel, rows, index[top + r], terms, rare, rare_values, row_dots)
            FOR_THE_PRODUCT(mm_product_of(kernel->kind))
#undef CALL
            TYPED(deliver)(kernel, panel, rows, index[top + r], top + r, 0, panel->width, row_dots,
                           sink);
        }
        if (sink->lane_rows) TYPED(scatter)(panel, dots, stride, top, n_rows, 0, panel->width, sink);
    }
    mm_release(&scratch);
    return 0;
}
