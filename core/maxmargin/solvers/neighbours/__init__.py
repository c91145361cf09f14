"""Exact nearest neighbours, by brute force: trees gain nothing with many features.

`search` screens tiles of rows with a matrix product, and `heaps` measures the pairs that are left.
"""
