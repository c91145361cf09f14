"""How good predictions are: metrics and curves."""
