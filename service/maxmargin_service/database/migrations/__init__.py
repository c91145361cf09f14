"""Alembic's environment. Each file in `versions` is one step, and a released step never changes."""
