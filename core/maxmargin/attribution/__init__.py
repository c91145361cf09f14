"""What each column does for a model: for one row (`shapley`), and for all (`importance`).

Both ask the model about rows that take some columns from one row, and the rest from another. Those
are put together from encoded rows (`mixing`), so that no text or category is encoded twice.
"""
