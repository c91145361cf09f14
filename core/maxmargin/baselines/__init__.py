"""Simple models that a trained one should beat."""
