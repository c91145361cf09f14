/* Template: a sweep over kernel values that are given in a table.
 * The table is symmetric, so it is read along the rows of the panel's few members. */

static int TYPED(sweep_table)(const mm_kernel *kernel, const mm_panel *panel, const mm_rows *rows,
                              const int32_t *index, int64_t count, const mm_sink *sink) {
    const double *places = rows->values, *lane_places = panel->rows->values;
    const int32_t *members = panel->members.data;
    mm_buffer scratch = {0};
    if (mm_reserve(&scratch, TALL * DOTS_STRIDE * sizeof(real))) return -1;
    real *values = memset(scratch.data, 0, TALL * DOTS_STRIDE * sizeof(real));
    for (int first = 0; first < panel->width; first += CHUNK) {
        const int width = smaller(CHUNK, panel->width - first);
        for (int64_t top = 0; top < count; top += TALL) {
            const int n_rows = smaller(TALL, count - top);
            int64_t columns[TALL];
            for (int r = 0; r < n_rows; r++) columns[r] = places[2 * index[top + r] + 1];
            for (int lane = 0; lane < smaller(width, panel->count - first); lane++) {
                const int64_t start = lane_places[2 * members[first + lane]] * kernel->table_width;
                for (int r = 0; r < n_rows; r++)
                    values[r * DOTS_STRIDE + lane] =
                        kernel->table_is_double ? ((const double *)kernel->table)[start + columns[r]]
                                                : ((const float *)kernel->table)[start + columns[r]];
            }
            for (int r = 0; r < n_rows; r++)
                TYPED(deliver)(kernel, panel, rows, index[top + r], top + r, first, width,
                               values + r * DOTS_STRIDE, sink);
            if (sink->lane_rows)
                TYPED(scatter)(panel, values, DOTS_STRIDE, top, n_rows, first, width, sink);
        }
    }
    mm_release(&scratch);
    return 0;
}
