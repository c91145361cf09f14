"""Searching for an estimator's parameters.

A strategy (`grid` or `automatic`) proposes candidates in rounds, each from the results so far. A
round is cut into *sweeps*, one for each kernel setting. A sweep and its trials are plain values,
and its trials depend on nothing but the sweep and the search's settings. So sweeps may run in any
process and order, and a search that is started again with the finished ones carries on alike.

`search` drives this and refits the best; `sweep` is the inner loop, where all the fitting happens.
"""
