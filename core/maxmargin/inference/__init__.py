"""Applies a model to a whole data set.

`alignment` reads the data as the model's training data was read, and `batches` predicts it in
bounded memory. The other modules make scores or a table of those predictions.
"""
