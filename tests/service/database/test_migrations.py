from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from maxmargin_service.database.connection import Database
from maxmargin_service.database.migrate import migrate
from maxmargin_service.database.tables import Base


def test_migrations_build_the_tables_that_the_code_uses(tmp_path):
    url = f"sqlite:///{tmp_path / 'registry.db'}"
    migrate(url)
    migrate(url)
    engine = Database(url).engine

    def is_ours(name, kind, parents):
        return kind != "table" or name in Base.metadata.tables

    with engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": is_ours})
        assert compare_metadata(context, Base.metadata) == []
    engine.dispose()
