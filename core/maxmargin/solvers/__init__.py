"""Optimisers. They know problems, and nothing of estimators, labels or files.

Each takes a `context` (threads, tolerance, limits, progress) and ends with a `certificate`.

- `dual` solves the one dual problem of every kernel machine, and `linear` keeps w itself.
- `rvm` maximises the relevance vector machine's marginal likelihood.
- `least_squares` and `neighbours` serve the estimators of those names.
"""
