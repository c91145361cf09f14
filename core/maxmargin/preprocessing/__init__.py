"""From rows as users have them to the matrix that a solver sees."""
