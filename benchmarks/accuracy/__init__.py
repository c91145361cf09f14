"""How well the default model and the best search predict held-out rows, beside boosted trees."""
