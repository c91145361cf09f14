"""How work is run: the one thread pool, and the one rule for the size of a chunk."""
