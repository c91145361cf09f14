"""Uploaded files: `upload` receives one, `maxmargin.io` reads it, and `catalog` records it."""
