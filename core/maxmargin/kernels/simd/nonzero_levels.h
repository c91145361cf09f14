/* Template: products of levels that skip a row's words of zeros, such as an image's background.
 *
 * A row meets many lanes at a time, so that each of its words repays finding it. The sums are
 * integers, and so the same as the dense loops'. An instruction set that gains from this defines
 * NONZERO_WORDS, a bit for each word of a vector, and MAX_NONZERO_SHARE, up to which it gains. */

#undef WITH_SKIPPING
#if !IS_DOUBLE && defined(NONZERO_WORDS)
#define SKIP_DEPTH 64  /* words in a pass: a mask's bits. Their lanes then stay in L1 */
#define SKIP_VECTORS 8 /* that a word meets at a time */
#define SKIP_LANES (SKIP_VECTORS * WIDTH)

INLINE uint64_t read_nonzero(const mm_rows *rows, int64_t row, int64_t first, int depth, real *out) {
    uint64_t mask = 0;
    TYPED(level_part)(rows, row, first, depth, 0, out);
    for (int k = 0; k < depth; k += WIDTH) mask |= (uint64_t)NONZERO_WORDS(AT(out + k)) << k;
    return mask & ~(uint64_t)0 >> (64 - depth);
}

static int suits_skipping(const mm_rows *rows, const int32_t *index, int64_t count) {
    const int64_t n = TYPED(length)(MM_LEVELS, rows), n_sampled = smaller(count, 8);
    real part[SKIP_DEPTH] = {0};
    int64_t n_nonzero = 0;
    for (int r = 0; r < n_sampled; r++)
        for (int64_t k = 0; k < n; k += SKIP_DEPTH)
            n_nonzero += __builtin_popcountll(
                read_nonzero(rows, index[r * count / n_sampled], k, smaller(SKIP_DEPTH, n - k), part));
    return n_nonzero < MAX_NONZERO_SHARE * n * n_sampled;
}

/* One pass of the rows over some vectors of lanes, while the lanes that are `next` are fetched. */
INLINE void multiply_nonzero(const real *part, const uint64_t *masks, int n_rows, const real *lanes,
                             const real *next, int64_t n, int depth, real *dots, int resume,
                             int n_vectors) {
    const int pace = (depth + n_rows - 1) / n_rows;
    for (int r = 0; r < n_rows; r++, part += SKIP_DEPTH, dots += DOTS_STRIDE) {
        for (int k = r * pace; k < smaller(depth, (r + 1) * pace); k++)
            UNROLL for (int group = 0; group < SKIP_VECTORS / TILE_VECTORS; group++)
                __builtin_prefetch(next + (group * n + k) * LANES, 0, 2);
        vector sums[SKIP_VECTORS];
        UNROLL for (int v = 0; v < n_vectors; v++) sums[v] = resume ? AT(dots + v * WIDTH) : (vector){0};
        for (uint64_t mask = masks[r]; mask; mask &= mask - 1) {
            const int64_t k = __builtin_ctzll(mask);
            UNROLL for (int v = 0; v < n_vectors; v++) {
                const real *group = lanes + v / TILE_VECTORS * n * LANES + v % TILE_VECTORS * WIDTH;
                vector sum = TYPED(add_levels)(sums[v], part + k, AT(group + k * LANES));
                PIN(sum);
                sums[v] = sum;
            }
        }
        UNROLL for (int v = 0; v < n_vectors; v++) AT(dots + v * WIDTH) = sums[v];
    }
}

static __attribute__((noinline)) void block_skipping(const TYPED(block) *block, const real *lanes,
                                                     int width, real *part, real *dots) {
    const mm_levels *levels = &block->rows->levels;
    const int64_t n = TYPED(length)(MM_LEVELS, block->rows);
    const int64_t even_depth = round_up(even_share(n, SKIP_DEPTH), WIDTH);
    uint64_t masks[TALL];
    for (int64_t k = 0; k < n; k += even_depth) {
        const int depth = smaller(even_depth, n - k);
        for (int r = 0; r < block->count; r++) {
            masks[r] = read_nonzero(block->rows, block->index[r], k, depth, part + r * SKIP_DEPTH);
            if (r >= block->n_following) continue;
            const uint8_t *following = levels->values + block->index[block->count + r] * levels->stride;
            for (int at = 0; at < depth * PER_WORD; at += 64)
                __builtin_prefetch(following + k * PER_WORD + at, 0, 2);
        }
        for (int lane = 0; lane < width; lane += SKIP_LANES) {
            const real *own = lanes + lane * n + k * LANES;
            const real *next = lane + SKIP_LANES < width ? own + SKIP_LANES * n
                               : k + depth < n           ? lanes + (k + depth) * LANES
                                                         : lanes + width * n;
#define MULTIPLY(n_vectors)                                                                        \
    multiply_nonzero(part, masks, block->count, own, next, n, depth, dots + lane, k > 0, n_vectors)
            switch (smaller(SKIP_LANES, width - lane) / WIDTH) {
            case 2: MULTIPLY(2); break;
            case 4: MULTIPLY(4); break;
            case 6: MULTIPLY(6); break;
            default: MULTIPLY(SKIP_VECTORS);
            }
#undef MULTIPLY
        }
    }
}
#define WITH_SKIPPING(with, without) with
#else
#define WITH_SKIPPING(with, without) without
#endif
