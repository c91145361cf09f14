/* Template: moves among lanes. */

INLINE vector TYPED(shuffle)(vector first, vector second, bits picks) {
#if defined(__clang__) /* which lacks GCC's built-in, but folds constant picks to the same */
    vector picked;
    UNROLL for (int lane = 0; lane < WIDTH; lane++)
        picked[lane] = (picks[lane] < WIDTH ? first : second)[picks[lane] % WIDTH];
    return picked;
#else
    return __builtin_shuffle(first, second, picks);
#endif
}

/* Turns WIDTH vectors about their diagonal, by interleaving their halves log2(WIDTH) times. */
INLINE void TYPED(transpose)(vector *square) {
    bits low, high;
    UNROLL for (int lane = 0; lane < WIDTH; lane++) {
        low[lane] = lane / 2 + lane % 2 * WIDTH;
        high[lane] = low[lane] + WIDTH / 2;
    }
    UNROLL for (int step = 1; step < WIDTH; step *= 2) {
        vector mixed[WIDTH];
        UNROLL for (int v = 0; v < WIDTH / 2; v++) {
            mixed[2 * v] = TYPED(shuffle)(square[v], square[v + WIDTH / 2], low);
            mixed[2 * v + 1] = TYPED(shuffle)(square[v], square[v + WIDTH / 2], high);
        }
        UNROLL for (int v = 0; v < WIDTH; v++) square[v] = mixed[v];
    }
}
