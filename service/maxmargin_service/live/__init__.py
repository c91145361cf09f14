"""Reads the log of predictions: joins it with outcomes, for real scores and for retraining."""
