"""Jobs that apply a model to a whole data set: for predictions, metrics, or likely label errors."""
