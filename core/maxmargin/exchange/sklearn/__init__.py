"""Converts scikit-learn's fitted pipelines into models, and checks that they agree."""
