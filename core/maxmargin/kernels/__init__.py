"""Kernel values, computed a tile at a time.

Nearly all of a fit's time goes here, so the layers are few:

- `families/` says what each kernel is.
- `simd/` holds the vector code, written once and compiled for each instruction set. `tiles` picks
  the instruction set at import and hands NumPy data to that code.
- `space` lays a data set out for one kernel, and picks one of the `sources/` for each solver.
  `cache` keeps their Gram blocks from one fit to the next.
  `table_space` does that for given values.
- `expansion` evaluates fitted machines on new rows, and `nystrom` approximates a kernel.
"""
