/* Template: rows as levels (see `mm_levels`), which the dense loops take a 32-bit word at a time.
 *
 * An instruction set that multiplies them defines LEVEL, their type in a word, and ADD_LEVELS, which
 * adds to each sum the products within its word. All sums may wrap around: only the centred product
 * at the end must fit in 32 bits. */

static int TYPED(to_levels)(const mm_levels *levels, const void *row, int64_t n, double slack,
                            uint8_t *restrict out, uint32_t sums[2]) {
    enum { AT_ONCE = 256 };
    const real origin = levels->origin, step = levels->step, scale = 1 / levels->step;
    const uint8_t *centre = levels->centre;
    real last[AT_ONCE];
    integer found[AT_ONCE] __attribute__((aligned(64)));
    bits is_off = {0};
    uint32_t sum = 0, product = 0;
    for (int64_t first = 0; first < n; first += AT_ONCE) {
        const int count = smaller(AT_ONCE, n - first);
        const real *x = (const real *)row + first;
        if (count % WIDTH) {
            for (int k = count; k < round_up(count, WIDTH); k++) last[k] = origin;
            x = memcpy(last, x, count * sizeof(real));
        }
        for (int k = 0; k < count; k += WIDTH) {
            const vector place = VMIN(VMAX((AT(x + k) - origin) * scale, SPLAT(0)), SPLAT(255));
            const real rounder = IS_DOUBLE ? 0x1.8p52 : 0x1.8p23;
            const vector shifted = place + rounder; /* leaves the nearest integer in the low bits */
            const vector miss = (AT(x + k) - origin) - step * (shifted - rounder);
            is_off |= ~(bits)(VMAX(miss, -miss) <= (real)slack);
            memcpy(found + k, &shifted, sizeof shifted);
        }
        for (int k = 0; k < count; k++) {
            const uint8_t level = out[first + k] = (uint8_t)found[k];
            sum += level;
            product += (uint16_t)(level * centre[first + k]);
        }
    }
    memset(out + n, 0, levels->stride - n);
    sums[0] = sum, sums[1] = product;
    for (int lane = 0; lane < WIDTH; lane++)
        if (is_off[lane]) return 0;
    return 1;
}

#undef WITH_LEVELS
#if !IS_DOUBLE && defined(ADD_LEVELS)
#ifndef LEVELS_USABLE
#define LEVELS_USABLE 1
#endif
#ifndef LANE_SHIFT
#define LANE_SHIFT 0
#endif
#define PER_WORD (4 / (int)sizeof(LEVEL))
typedef uint32_t word __attribute__((may_alias));
typedef uint32_t words __attribute__((vector_size(VECTOR_BYTES), may_alias, aligned(4)));

INLINE void TYPED(level_part)(const mm_rows *rows, int64_t row, int64_t first, int64_t count,
                              int in_lanes, real *out) {
    typedef LEVEL level __attribute__((may_alias));
    const uint8_t *restrict from = rows->levels.values + row * rows->levels.stride + first * PER_WORD;
    level *restrict to = (level *)out;
    for (int64_t k = 0; k < count * PER_WORD; k++) to[k] = from[k] - in_lanes * LANE_SHIFT;
}

INLINE vector TYPED(add_levels)(vector sum, const real *entry, vector lanes) {
    words total = (words)sum;
    const words row = *(const word *)entry + (words){0}, others = (words)lanes;
    ADD_LEVELS(total, row, others);
    return (vector)total;
}

/* With c the centre, (a - c).(b - c) = a.(b - shift) + (shift sum(a) - a.c) + (c.c - b.c). */
static int TYPED(list_level_terms)(mm_panel *panel, const int32_t *index) {
    const mm_levels *levels = &panel->rows->levels;
    if (mm_reserve(&panel->level_terms, panel->width * sizeof(word))) return -1;
    word *terms = panel->level_terms.data;
    for (int lane = 0; lane < panel->width; lane++)
        terms[lane] = lane < panel->count ? levels->centre_norm - levels->sums[2 * index[lane] + 1] : 0;
    return 0;
}

INLINE void TYPED(finish_levels)(const mm_panel *panel, const mm_rows *rows, int64_t row,
                                 int first_lane, int width, real *dots) {
    const uint32_t *sums = rows->levels.sums + 2 * row, own = LANE_SHIFT * sums[0] - sums[1];
    const word *terms = (const word *)panel->level_terms.data + first_lane;
    const real area = rows->levels.step * rows->levels.step;
    for (int lane = 0; lane < width; lane += WIDTH) {
        const words centred = *(words *)(dots + lane) + *(const words *)(terms + lane) + own;
        AT(dots + lane) = __builtin_convertvector((bits)centred, vector) * area;
    }
}
#define WITH_LEVELS(with, without) with
#else
#define WITH_LEVELS(with, without) without
#endif

/* What the dense loops call, with the product as a constant. */

INLINE mm_product TYPED(product_for)(mm_product product, const mm_rows *rows) {
    return WITH_LEVELS(rows->levels.values && LEVELS_USABLE ? MM_LEVELS : product, product);
}

/* A row's length in `real`s or words. */
INLINE int64_t TYPED(length)(mm_product product, const mm_rows *rows) {
    return product == MM_LEVELS ? WITH_LEVELS(rows->levels.stride / PER_WORD, 0) : rows->n_features;
}

INLINE void TYPED(read_part)(mm_product product, const mm_rows *rows, int64_t row, int64_t first,
                             int64_t count, int in_lanes, real *out) {
    if (product == MM_LEVELS)
        WITH_LEVELS(TYPED(level_part)(rows, row, first, count, in_lanes, out), (void)0);
    else
        TYPED(centre_part)(rows, row, first, count, out);
}

INLINE vector TYPED(add_product)(mm_product product, vector sum, const real *entry, vector lanes) {
    if (product == MM_LEVELS) return WITH_LEVELS(TYPED(add_levels)(sum, entry, lanes), sum);
    return sum + TYPED(multiply)(product, SPLAT(*entry), lanes);
}

INLINE vector TYPED(add_sums)(mm_product product, vector a, vector b) {
    if (product == MM_LEVELS) return WITH_LEVELS((vector)((words)a + (words)b), a);
    return a + b;
}
