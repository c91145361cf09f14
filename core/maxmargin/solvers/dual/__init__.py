"""Solvers of the one dual problem that `problem` states, and their parts.

A formulation is only a choice of bounds and linear term, so any of `smo` (the default), `platt` and
`qp` can solve it. They share `base`, and read kernel values through a `KernelSource`.

- `smo_rounds` has the SMO step, on the variables that `working_set` picks and `shrinking` leaves.
- `outer_loop` decides when to go on, and `audit` checks in float64 what float32 steps claim.
- `fallback` ends a crawl with the method of `interior`, and `crossover` gives that its zeros.
- `extremes`, `margins` and `separability` answer questions about a solution or its data.
"""
