"""Where a solver gets its kernel values: a working set's tile, and updates of the gradient.

`recomputed` computes each value when it is needed, and `fused` does that faster for short or sparse
rows. The values of long rows are kept: by `gram` in blocks that machines share, where those fit,
and else by `row_cache`. `KernelSpace.source` chooses among them. `ridged` adds a diagonal to any.
"""
