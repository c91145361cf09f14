"""Models as files: export, and import from LIBSVM."""
