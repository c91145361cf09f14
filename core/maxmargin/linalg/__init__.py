"""Linear algebra for kernels and solvers, in chunks, because a call to LAPACK cannot be cancelled.

- `cholesky` is the one pivoted Cholesky factorisation. Its callers supply the matrix's entries,
  and choose the pivots and when to stop.
- `centred` chooses a centre and subtracts it from rows, and has the centred matrix for BLAS.
  The vector code in `kernels/simd` subtracts a centre as they read.
- `conjugate_gradients` solves least squares with that matrix's products alone.
"""
