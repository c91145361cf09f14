"""Times every estimator and every route that does work, on data that is drawn from a seed."""
