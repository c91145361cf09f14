"""Predictions. No database query and no per-number validation lies on their path."""
