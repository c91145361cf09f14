/* Template: the branch-free loops of an SMO step within a working set. */

INLINE bits TYPED(lane_numbers)(void) {
    bits numbers = {0};
    UNROLL for (int lane = 0; lane < WIDTH; lane++) numbers[lane] = lane;
    return numbers;
}

/* The greatest of the lanes, in every lane. */
INLINE vector TYPED(greatest)(vector lanes) {
    UNROLL for (int step = WIDTH / 2; step; step /= 2)
        lanes = VMAX(lanes, TYPED(shuffle)(lanes, lanes, TYPED(lane_numbers)() ^ step));
    return lanes;
}

/* The earliest index among the lanes that hold the greatest. A `real` holds any index exactly. */
INLINE int TYPED(index_of)(vector lanes, vector greatest, bits index) {
    const vector earliness = -__builtin_convertvector(index, vector);
    return -TYPED(greatest)(SELECT(lanes < greatest, SPLAT(-INFINITY), earliness))[0];
}

/* The variable with the lowest gradient among those that may rise, or -1. */
static int TYPED(lowest)(const void *gradient, const void *barrier, int width) {
    vector best = SPLAT(INFINITY);
    bits best_index = (bits){0} - 1, index = TYPED(lane_numbers)();
    for (int at = 0; at < width; at += WIDTH, index += WIDTH) {
        const vector value = AT((const real *)gradient + at) + AT((const real *)barrier + at);
        best_index = (bits)SELECT(value < best, index, best_index);
        best = VMIN(value, best);
    }
    return TYPED(index_of)(-best, TYPED(greatest)(-best), best_index);
}

/* The variable whose fall, against the rise of `chosen`, gains most: slope^2 / curvature.
 * A curvature lost in rounding is raised to that noise, which can only shorten the step. */
static mm_partner TYPED(partner)(const void *gradient_, const void *barrier_, const void *diagonal_,
                                 const void *row_, int chosen, int width) {
    const real *gradient = gradient_, *barrier = barrier_, *diagonal = diagonal_, *row = row_;
    const real base = gradient[chosen], k_ii = diagonal[chosen];
    const real noise = IS_DOUBLE ? 1e-15 * fabs(k_ii) + 1e-100 : 5e-7 * fabs(k_ii) + 1e-20;
    vector best = {0}, steepest = {0};
    bits best_index = (bits){0} - 1, index = TYPED(lane_numbers)();
    for (int at = 0; at < width; at += WIDTH, index += WIDTH) {
        const vector slope = VMAX(AT(gradient + at) - AT(barrier + at) - base, SPLAT(0));
        const vector curvature = VMAX(k_ii + AT(diagonal + at) - 2 * AT(row + at), SPLAT(noise));
        const vector gain = slope * slope / curvature;
        best_index = (bits)SELECT(gain > best, index, best_index);
        best = VMAX(gain, best);
        steepest = VMAX(slope, steepest);
    }
    const vector gain = TYPED(greatest)(best);
    if (!(gain[0] > 0)) return (mm_partner){.index = -1};
    const int winner = TYPED(index_of)(best, gain, best_index);
    const real curvature = k_ii + diagonal[winner] - 2 * row[winner];
    return (mm_partner){winner, gain[0], gradient[winner] - base,
                        curvature > noise ? curvature : noise, TYPED(greatest)(steepest)[0]};
}

static void TYPED(step)(void *gradient, const void *raised, const void *lowered, double size,
                        int width) {
    for (int at = 0; at < width; at += WIDTH)
        AT((real *)gradient + at) +=
            (real)size * (AT((const real *)raised + at) - AT((const real *)lowered + at));
}
