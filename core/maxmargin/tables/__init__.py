"""From cells to typed columns and their roles. Nothing here knows of files, requests or jobs.

Cells are kept as text, so that a later request can still decide that 01234 is a postcode.

1. `grid` finds the table among lines of text, and `typed_cells` makes text of typed values.
2. `columns` infers each column's type, with `numbers` and `dates`. The result is a `TableContents`.
3. `roles` picks the target, the weight and the features.
4. `labels` and `features` convert those columns for the library, and `leaks` checks them.
"""
