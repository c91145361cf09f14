"""Uploaded files.

`upload` receives one and `formats` reads it. A table's cells are kept as text, so that a later
request can still decide that 01234 is a postcode; `columns` guesses their types and `numbers`
reads them. `contents` is what gets stored, and `catalog` the registry's side of it.
"""
