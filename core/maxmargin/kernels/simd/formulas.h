/* Each kernel's vector formula, and the one list of them, by their names in `families/`.
 *
 * A formula finishes an `argument`, of the kind that the list names (see `mm_argument`). It may also
 * use `degree`, and the two rows' squared norms, `norm` and `other_norm`. It must be symmetric in
 * the rows down to the last bit, as SMO needs. */
#ifndef MM_KERNELS
#define MM_KERNELS(X)                                                                              \
    X(cosine, MM_DOT)                                                                              \
    X(linear, MM_DOT)                                                                              \
    X(rbf, MM_DISTANCE)                                                                            \
    X(poly, MM_AFFINE)                                                                             \
    X(sigmoid, MM_AFFINE)
#endif

#ifdef FORMULA
FORMULA(cosine) {
    const vector lengths = TYPED(sqrt)(norm) * TYPED(sqrt)(other_norm);
    return SELECT(lengths > 0, argument / lengths, SPLAT(0));
}
FORMULA(linear) { return argument; }
FORMULA(rbf) { return TYPED(exp2)(argument); }
FORMULA(poly) { return TYPED(power)(argument, degree); }
FORMULA(sigmoid) { return TYPED(tanh)(argument); }
#endif
