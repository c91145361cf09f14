"""Optimisers, one to a file, and their parts. They know problems, not estimators."""
