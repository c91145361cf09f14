"""Chooses the estimator that a training fits.

A `Strategy` has one candidate. A `SearchStrategy` (`Grid`, `Automatic` or `Best`) proposes many in
rounds, each from the results so far, and `search` drives it. A round is cut into *sweeps*, one for
each kernel setting; `sweep` is the inner loop, where all the fitting happens.

A sweep and its trials are plain values, and its trials depend on nothing but the sweep and the
search's settings. So sweeps may run in any process and order, and a search that is started again
with the finished ones carries on alike.
"""
