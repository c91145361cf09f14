"""Least squares with a free bias: by the normal equations, or iteratively."""
