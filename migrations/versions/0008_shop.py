"""Families of variants, blocked items, and who retired an item."""

import sqlalchemy as sa
from alembic import op

from app.store.sql.settling import find_families

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("items", sa.Column("blocked", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("items", sa.Column("retired_by", sa.Text()))
    # Nothing tells these from the items that a sync retired, which come back when a file has them again.
    op.execute("UPDATE items SET retired_by = 'sync' WHERE NOT available AND row_digest IS NULL")
    op.add_column("items", sa.Column("family", sa.Text()))
    has_family = sa.text("family IS NOT NULL")
    op.create_index("items_by_family", "items", ["family", "key"], sqlite_where=has_family, postgresql_where=has_family)
    find_families(op.get_bind())
