"""Uploaded files.

`upload` receives a file and `formats` reads it, as a matrix or as a table (see `tables`).
`contents` is what gets stored, and `catalog` records it in the registry.
"""
