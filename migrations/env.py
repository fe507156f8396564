"""Runs inside the locked transaction that `app.store.sql.schema.migrate` opens."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"],
    # Not Alembic's usual name, which the user's own application may hold in a shared database.
    version_table="rather_version",
    transactional_ddl=True,
)
context.run_migrations()
