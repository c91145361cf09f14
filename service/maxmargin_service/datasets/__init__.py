"""Uploaded files.

`upload` receives one and `formats` reads it. A table's cells are kept as text, so that a later
request can still decide that 01234 is a postcode; `typed` makes such text of cells that their
format has typed, `columns` guesses the columns' types, and `numbers` and `dates` read them.
`contents` is what gets stored, and `catalog` the registry's side of it.
"""
