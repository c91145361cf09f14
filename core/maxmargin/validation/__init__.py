"""Fits on some rows and scores on the others: examples, folds, baselines and reports."""
