"""Jobs that apply a model to a whole data set: `evaluate` for metrics, `score` for predictions."""
