/* Template: the table of one instruction set in one precision. */
/* GCC 14 and 15 for Arm crash on a vector type whose `aligned` comes before its `may_alias`. */
typedef real vector __attribute__((vector_size(VECTOR_BYTES), may_alias, aligned(sizeof(real))));
typedef integer bits __attribute__((vector_size(VECTOR_BYTES)));

/* Each builds on some before it. */
#include "centred_rows.h"
#include "shuffles.h"
#include "kernel_values.h"
#include "levels.h"
#include "dense_products.h"
#include "nonzero_levels.h"
#include "dense_sweep.h"
#include "expansion.h"
#include "fused_sums.h"
#include "binary_sums.h"
#include "look_up.h"
#include "smo_loops.h"
#include "sparse_products.h"
#include "squares.h"
#include "curve_passes.h"

static int TYPED(pack)(mm_panel *panel, const mm_rows *rows, const int32_t *index, int32_t count) {
    panel->rows = rows;
    panel->count = count;
    panel->width = (int32_t)round_up(count, LANES);
    if (mm_reserve(&panel->members, count * sizeof(int32_t)) ||
        mm_reserve(&panel->norms, panel->width * sizeof(real)))
        return -1;
    memcpy(panel->members.data, index, count * sizeof(int32_t));
    real *norms = panel->norms.data;
    for (int lane = 0; lane < panel->width; lane++)
        norms[lane] = lane < count ? (real)rows->norms[index[lane]] : 0;
    return rows->row_starts ? TYPED(pack_sparse)(panel, index) : TYPED(pack_dense)(panel, index);
}

static int TYPED(sweep)(const mm_kernel *kernel, const mm_panel *panel, const mm_rows *rows,
                        const int32_t *index, int64_t count, const mm_sink *sink) {
    if (kernel->table) return TYPED(sweep_table)(kernel, panel, rows, index, count, sink);
    return rows->row_starts ? TYPED(sweep_sparse)(kernel, panel, rows, index, count, sink)
                            : TYPED(sweep_dense)(kernel, panel, rows, index, count, sink);
}

static void TYPED(combine)(void *const *rows, const double *weights, int count, int64_t first,
                           int64_t last, double *restrict sums) {
    for (int64_t c = first; c < last; c++) sums[c] = 0;
    int r = 0;
    for (; r + 4 <= count; r += 4) {
        const real *k0 = rows[r], *k1 = rows[r + 1], *k2 = rows[r + 2], *k3 = rows[r + 3];
        const real w0 = weights[r], w1 = weights[r + 1], w2 = weights[r + 2], w3 = weights[r + 3];
        for (int64_t c = first; c < last; c++)
            sums[c] += w0 * k0[c] + w1 * k1[c] + w2 * k2[c] + w3 * k3[c];
    }
    for (; r < count; r++) {
        const real *row = rows[r];
        for (int64_t c = first; c < last; c++) sums[c] += weights[r] * row[c];
    }
}

const mm_ops PASTE(PASTE(mm_, PATH), PASTE(_, real)) = {
    .item_size = sizeof(real),
    .lanes = LANES,
    .pack = TYPED(pack),
    .sweep = TYPED(sweep),
    .fill_rows = TYPED(fill_rows),
    .list_terms = TYPED(list_terms),
    .sum_over_panel = TYPED(sum_over_panel),
    .sum_over_sparse = TYPED(sum_over_sparse),
#if !IS_DOUBLE && defined(PICK)
    .pack_binary = pack_binary,
    .list_binary_terms = list_binary_terms,
    .sum_over_binary = sum_over_binary,
#endif
    .sum_over_lanes = TYPED(sum_over_lanes),
    .square_band = TYPED(square_band),
    .gather = TYPED(gather),
    .reflect = TYPED(reflect),
    .combine = TYPED(combine),
    .expand = TYPED(expand),
    .project = TYPED(project),
    .row_dot = TYPED(row_dot),
    .row_add = TYPED(row_add),
    .row_add_dot = TYPED(row_add_dot),
    .row_norm = TYPED(row_norm),
    .to_levels = TYPED(to_levels),
    .lowest = TYPED(lowest),
    .partner = TYPED(partner),
    .step = TYPED(step),
    .pair_values = TYPED(pair_values),
    .pair_slopes = TYPED(pair_slopes),
};
