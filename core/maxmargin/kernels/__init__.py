"""Kernel values, computed a tile at a time.

Nearly all of a fit's time goes here, so the layers are few:

- `simd/` holds the vector routines, written once and compiled for each instruction set.
- `tiles` picks the instruction set at import and hands NumPy data to those routines.
- `functions` says what each kernel is, and `space` lays a data set out for one of them.
- `sources` gives a solver the two things it needs, a working set's tile and a gradient update,
  by recomputing or through the weight vector of a linear kernel. `fused` recomputes faster for
  short or sparse rows. Long rows are kept: by `gram` in blocks that machines share, where those
  fit, and else by `row_cache`. `store` keeps the blocks from one fit to the next.
- `expansion` evaluates fitted machines on new rows.
"""
