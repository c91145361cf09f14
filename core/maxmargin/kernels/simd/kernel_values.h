/* Template: from products to kernel values, and on to their sink. */

#define MAX_POWERS 16
#define N_TERMS(terms) (int)(sizeof terms / sizeof *terms)

/* 2^power for each power <= 0, in place, by a polynomial in its fraction. They take each step
 * together, since one alone mostly waits for its last. The floor keeps results, and their products,
 * clear of subnormals. */
INLINE void TYPED(exp2_by)(const real *terms, int n_terms, vector *powers, int count) {
    const real floor = IS_DOUBLE ? -600 : -70;
    vector wholes[MAX_POWERS], fractions[MAX_POWERS];
    UNROLL for (int at = 0; at < count; at++) {
        const vector power = VMAX(powers[at], SPLAT(floor));
#ifdef FRACTION_float
        fractions[at] = PASTE(FRACTION_, real)(power);
        wholes[at] = power - fractions[at];
#else
        const real rounder = IS_DOUBLE ? 0x1.8p52 : 0x1.8p23;
        wholes[at] = power + rounder; /* leaves the nearest integer in the low bits */
        fractions[at] = power - (wholes[at] - rounder);
#endif
        powers[at] = SPLAT(terms[0]);
    }
    UNROLL for (int i = 1; i < n_terms; i++)
        UNROLL for (int at = 0; at < count; at++) {
            vector sum = powers[at] * fractions[at] + terms[i];
            if (count > 1) PIN(sum);
            powers[at] = sum;
        }
    UNROLL for (int at = 0; at < count; at++)
#ifdef FRACTION_float
        powers[at] = PASTE(SCALE_, real)(powers[at], wholes[at]);
#else
        powers[at] = (vector)((bits)powers[at] + ((bits)wholes[at] << (IS_DOUBLE ? 52 : 23)));
#endif
}

INLINE vector TYPED(exp2)(vector power) {
#if IS_DOUBLE
    /* Interpolated at Chebyshev's points on [-1/2, 1/2], relative error 6e-16. */
    static const real terms[] = {
        7.070977866508139e-09, 1.0205905413765595e-07, 1.3215451633221434e-06,
        1.5252672924850737e-05, 0.00015403530424776529, 0.0013333558200794592, 0.009618129107618665,
        0.05550410866465167, 0.24022650695910075, 0.6931471805599462, 1,
    };
#else
    /* Minimax on [-1/2, 1/2], relative error 1e-7. */
    static const real terms[] = {
        1.32647272e-03f, 9.67151281e-03f, 5.55073374e-02f, 2.40222421e-01f, 6.93146978e-01f, 1,
    };
#endif
    TYPED(exp2_by)(terms, N_TERMS(terms), &power, 1);
    return power;
}

/* Interpolated likewise, relative error 3e-9. */
INLINE void TYPED(short_exp2)(vector *powers, int count) {
    static const real terms[] = {
        0.00015461444724808513, 0.0013400428177711937, 0.00961805667843204, 0.05550327226669895,
        0.24022650922289554, 0.6931472067028329, 1,
    };
    TYPED(exp2_by)(terms, N_TERMS(terms), powers, count);
}

INLINE vector TYPED(tanh)(vector x) {
    const vector decay = TYPED(exp2)(VMAX(x, -x) * (real)(-2 * LOG2_E));
    const vector size = (1 - decay) / (1 + decay);
    return SELECT(x < 0, -size, size);
}

INLINE vector TYPED(sqrt)(vector x) {
    UNROLL for (int lane = 0; lane < WIDTH; lane++) x[lane] = (IS_DOUBLE ? sqrt(x[lane]) : sqrtf(x[lane]));
    return x;
}

INLINE vector TYPED(power)(vector base, int degree) {
    vector result = SPLAT(1);
    if (degree & 1) result = base;
    while (degree >>= 1) {
        base *= base;
        if (degree & 1) result *= base;
    }
    return result;
}

/* One feature's terms of a product. */
INLINE vector TYPED(multiply)(mm_product product, vector x, vector z) {
    if (product == MM_OVERLAP) return VMAX(VMAX(VMIN(x, z), VMIN(-x, -z)), SPLAT(0));
    if (product == MM_HARMONIC) return 2 * x * z / VMAX(x + z, SPLAT(IS_DOUBLE ? 1e-300 : 1e-37));
    return x * z;
}

#define FORMULA(name)                                                                              \
    INLINE vector TYPED(name##_formula)(vector argument, vector norm, vector other_norm,           \
                                        real gamma, int degree)
#include "formulas.h"
#undef FORMULA

INLINE vector TYPED(finish)(mm_kernel_kind kind, vector argument, real norm, vector other_norms,
                            real gamma, int degree) {
#define FINISH(name, ...)                                                                          \
    case MM_##name: return TYPED(name##_formula)(argument, SPLAT(norm), other_norms, gamma, degree);
    switch (kind) { MM_KERNELS(FINISH) }
#undef FINISH
    __builtin_unreachable();
}

INLINE vector TYPED(kernel_value)(mm_kernel_kind kind, vector dot, real norm, vector other_norms,
                                  real gamma, real coef0, int degree) {
    vector argument = dot;
    if (argument_of(kind) == MM_AFFINE) argument = gamma * dot + coef0;
    if (argument_of(kind) == MM_DISTANCE)
        argument = VMIN(2 * dot - (norm + other_norms), SPLAT(0)) * (gamma * (real)LOG2_E);
    return TYPED(finish)(kind, argument, norm, other_norms, gamma, degree);
}

INLINE double TYPED(total)(vector parts) {
    double sum = 0;
    UNROLL for (int lane = 0; lane < WIDTH; lane++) sum += parts[lane];
    return sum;
}

/* With weights, returns the weighted sum of the values; without, writes them to `out`. */
INLINE double TYPED(apply_kind)(mm_kernel_kind kind, const mm_kernel *kernel, const real *dots,
                                real norm, const real *norms, int width, const real *weights,
                                real *out) {
    const real gamma = kernel->gamma, coef0 = kernel->coef0;
    const int degree = kernel->degree;
#define VALUE(at) TYPED(kernel_value)(kind, AT(dots + at), norm, AT(norms + at), gamma, coef0, degree)
    if (!weights) {
        for (int lane = 0; lane < width; lane += WIDTH) AT(out + lane) = VALUE(lane);
        return 0;
    }
    vector even = {0}, odd = {0};
    for (int lane = 0; lane < width; lane += 2 * WIDTH) {
        even += AT(weights + lane) * VALUE(lane);
        odd += AT(weights + lane + WIDTH) * VALUE(lane + WIDTH);
    }
#undef VALUE
    return TYPED(total)(even + odd);
}

static double TYPED(apply)(const mm_kernel *kernel, const real *dots, real norm, const real *norms,
                           int width, const real *weights, real *out) {
#define CALL(kind) return TYPED(apply_kind)(kind, kernel, dots, norm, norms, width, weights, out)
    FOR_THE_KIND(kernel->kind)
#undef CALL
    __builtin_unreachable();
}

/* Values from true differences, for the pairs whose distance the products give too few digits of. */
static void TYPED(finish_by_differences)(const mm_kernel *kernel, const mm_panel *panel,
                                         const mm_rows *rows, int32_t row, int first_lane, int width,
                                         real *dots) {
    const int32_t *members = (const int32_t *)panel->members.data + first_lane;
    const real *norms = (const real *)panel->norms.data + first_lane;
    for (int lane = 0; lane < width; lane++) {
        const double size = rows->norms[row] + norms[lane];
        double distance = size - 2.0 * dots[lane];
        if (distance < 1e-4 * size && first_lane + lane < panel->count)
            distance = mm_distance(mm_product_of(kernel->kind), rows, row, panel->rows, members[lane]);
        dots[lane] = -distance * kernel->gamma * LOG2_E;
    }
    for (int lane = 0; lane < width; lane += WIDTH)
        AT(dots + lane) = TYPED(finish)(kernel->kind, AT(dots + lane), 0, SPLAT(0), kernel->gamma, 0);
}

/* Finishes the products of one streamed row, the sink's r-th, against a run of lanes.
 * For a sink of lane rows the values stay in `dots`, to be scattered a block at a time. */
INLINE void TYPED(deliver)(const mm_kernel *kernel, const mm_panel *panel, const mm_rows *rows,
                           int32_t row, int64_t r, int first_lane, int width, real *dots,
                           const mm_sink *sink) {
    static const mm_kernel unchanged = {.kind = MM_linear};
    if (kernel->exact_distances) {
        TYPED(finish_by_differences)(kernel, panel, rows, row, first_lane, width, dots);
        kernel = &unchanged;
    }
    const real norm = rows->norms[row], *norms = (const real *)panel->norms.data + first_lane;
    if (sink->sums) {
        const real *weights = (const real *)sink->weights + first_lane;
        sink->sums[r] += TYPED(apply)(kernel, dots, norm, norms, width, weights, NULL);
    } else {
        real *out = sink->matrix ? (real *)sink->matrix + r * sink->stride + first_lane : dots;
        TYPED(apply)(kernel, dots, norm, norms, width, NULL, out);
    }
}

static void TYPED(scatter)(const mm_panel *panel, const real *values, int64_t stride,
                           int64_t first_row, int n_rows, int first_lane, int width,
                           const mm_sink *sink) {
    const int n_lanes = smaller(width, panel->count - first_lane);
    const int64_t first = sink->first + first_row;
    const int32_t *places = sink->places ? sink->places + first : NULL; /* ascending */
    const int64_t start = places ? places[0] : first;
    const int is_run = !places || places[n_rows - 1] - start == n_rows - 1;
    const int n_squared = is_run ? n_rows - n_rows % WIDTH : 0;
    for (int left = 0; left < n_lanes; left += WIDTH) {
        real *const *outs = (real *const *)sink->lane_rows + first_lane + left;
        const int count = smaller(WIDTH, n_lanes - left);
        for (int top = 0; top < n_squared; top += WIDTH) {
            vector square[WIDTH];
            UNROLL for (int r = 0; r < WIDTH; r++) square[r] = AT(values + (top + r) * stride + left);
            TYPED(transpose)(square);
            UNROLL for (int v = 0; v < WIDTH; v++)
                if (v < count) AT(outs[v] + start + top) = square[v];
        }
        for (int v = 0; v < count; v++)
            for (int r = n_squared; r < n_rows; r++)
                outs[v][places ? places[r] : start + r] = values[r * stride + left + v];
    }
}
