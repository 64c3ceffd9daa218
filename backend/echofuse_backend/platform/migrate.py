"""Brings a database to the schema that this version needs."""

from collections.abc import Iterator
from contextlib import contextmanager

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Engine, func, select

from echofuse.base.errors import InputError
from echofuse_backend.platform.locks import advisory_key


def alembic_config(connection: Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "echofuse_migrations:.")
    return config


def current_revision(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def require_known(revision: str | None) -> None:
    known = {script.revision for script in ScriptDirectory.from_config(alembic_config()).walk_revisions()}
    if revision is not None and revision not in known:
        raise InputError(
            f"This data was written by a newer Echofuse (schema {revision}). Upgrade to open it."
        )


@contextmanager
def schema_transaction(engine: Engine) -> Iterator[Connection]:
    """A transaction that may change tables. It waits for any other such, and happens wholly or not at all."""
    with engine.connect() as connection:
        embedded = engine.dialect.name == "sqlite"
        try:
            if embedded:
                # SQLite alters a table by dropping and rebuilding it, which must not cascade.
                connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(select(func.pg_advisory_xact_lock(advisory_key("schema"))))
            yield connection
            connection.commit()
        finally:
            connection.invalidate()  # so that no one else gets it with its foreign keys off


def upgrade(connection: Connection, revision: str = "head") -> None:
    require_known(current_revision(connection))
    command.upgrade(alembic_config(connection), revision)


def migrate(engine: Engine) -> None:
    with schema_transaction(engine) as connection:
        upgrade(connection)
