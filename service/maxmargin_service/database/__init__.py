"""The registry of data sets, jobs and models, on SQLAlchemy, with its Alembic migrations."""
