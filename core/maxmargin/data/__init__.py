"""The forms that data takes: matrices and tables, targets and weights, and validation splits."""
