"""How work is run: the one thread pool, the size of a chunk, and how a file is written."""
