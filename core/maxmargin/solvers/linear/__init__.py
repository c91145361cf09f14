"""Solvers that keep w itself, so that a step costs one row and no kernel values.

- `design` is the one way that they read rows: dense or sparse, centred, never copied.
- `dual_cd` and `weston_watkins` are coordinate ascent on two duals. `ascent` holds their common
  outer loop, `balance` makes their α feasible, and `fallback` ends a crawl.
- `sgd`, `subgradient` and `perceptron` all take the steps of `primal_steps`, on one of `losses`.
  `rates` has their step sizes, `descent` their stopping rule, and `stream` lets them go on later.
- `smooth_losses` are minimised by `newton`, or by `lasso` under the L1 penalty, and the squared
  hinge also by `squared_hinge_cd`.
- `crammer_singer` is the joint problem that scikit-learn's `LinearSVC` offers.
"""
