/* Each kernel's vector formula, and the one list of them, by their names in `families/`.
 *
 * A formula finishes an `argument`, which the list says how to make from which product of the two
 * rows (see `mm_argument` and `mm_product`). It may also use `gamma`, `degree`, and each row's
 * product with itself, `norm` and `other_norm`. It must be symmetric in the rows down to the last
 * bit, as SMO needs. */
#ifndef MM_KERNELS
#define MM_KERNELS(X)                                                                              \
    X(chi2, MM_DISTANCE, MM_HARMONIC)                                                              \
    X(cosine, MM_PLAIN, MM_DOT)                                                                    \
    X(exponential, MM_DISTANCE, MM_DOT)                                                            \
    X(intersection, MM_PLAIN, MM_OVERLAP)                                                          \
    X(laplacian, MM_DISTANCE, MM_OVERLAP)                                                          \
    X(linear, MM_PLAIN, MM_DOT)                                                                    \
    X(matern, MM_DISTANCE, MM_DOT)                                                                 \
    X(poly, MM_AFFINE, MM_DOT)                                                                     \
    X(rbf, MM_DISTANCE, MM_DOT)                                                                    \
    X(sigmoid, MM_AFFINE, MM_DOT)                                                                  \
    X(tanimoto, MM_PLAIN, MM_DOT)
#endif

#ifdef FORMULA
FORMULA(chi2) { return TYPED(exp2)(argument); }
FORMULA(cosine) {
    const vector lengths = TYPED(sqrt)(norm) * TYPED(sqrt)(other_norm);
    return SELECT(lengths > 0, argument / lengths, SPLAT(0));
}
FORMULA(exponential) {
    /* The root would blow up what rounding leaves of a row's distance from itself. */
    const real rate = gamma * (real)LOG2_E, rounding = IS_DOUBLE ? 4e-15 : 2e-6;
    const vector squared = SELECT(-argument > (norm + other_norm) * rate * rounding, -argument, SPLAT(0));
    return TYPED(exp2)(-TYPED(sqrt)(squared * rate));
}
FORMULA(intersection) { return argument; }
FORMULA(laplacian) { return TYPED(exp2)(argument); }
FORMULA(linear) { return argument; }
FORMULA(matern) {
    const vector power = TYPED(sqrt)(VMAX(-argument, SPLAT(0)) * (gamma * (real)LOG2_E));
    const vector value = (1 + power * (real)(1 / LOG2_E)) * TYPED(exp2)(-power);
    return SELECT(power < 60, value, SPLAT(0)); /* beyond, the floor of exp2 would let it grow */
}
FORMULA(poly) { return TYPED(power)(argument, degree); }
FORMULA(rbf) { return TYPED(exp2)(argument); }
FORMULA(sigmoid) { return TYPED(tanh)(argument); }
FORMULA(tanimoto) {
    const vector either = (norm + other_norm) - argument;
    return SELECT(either > 0, argument / either, SPLAT(1));
}
#endif
