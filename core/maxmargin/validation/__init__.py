"""Fits on some rows and scores on the others.

`folds` has the one source of folds and the loop over them, which training, search, baselines and
importance all use. `reports` turns their predictions into scores and curves.
"""
