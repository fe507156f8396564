"""Orders, currencies, and the map of ids, which takes over from the table of logins."""

import sqlalchemy as sa
from alembic import op

from app.store.sql.settling import UNKEYED, settle_orders_and_people

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("head", sa.Column("has_links", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("head", sa.Column("has_ties", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("head", sa.Column("currency", sa.Text()))
    op.add_column("users", sa.Column("is_account", sa.Boolean()))
    op.add_column("users", sa.Column("trait_times", sa.Text()))
    op.add_column("events", sa.Column("order_id", sa.Text()))
    op.add_column("events", sa.Column("currency", sa.Text()))
    op.add_column("results", sa.Column("foreign_orders", sa.BigInteger(), nullable=False, server_default="0"))
    op.add_column("results", sa.Column("foreign_refunds", sa.BigInteger(), nullable=False, server_default="0"))
    op.create_table(
        "orders",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("number", sa.Text()),
        sa.Column("user_key", sa.Integer()),
        sa.Column("time", sa.BigInteger()),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("changed_at", sa.BigInteger(), nullable=False),
        sa.Column("state", sa.Text()),
    )
    op.create_index("orders_by_number", "orders", ["number"])
    op.create_index("orders_by_user", "orders", ["user_key", "time", "position"])
    op.create_table(
        "links",
        sa.Column("digest", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("time", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("is_login", sa.Boolean(), nullable=False),
        sa.Column("user_key", sa.Integer()),
        sa.Column("erased_at", sa.BigInteger()),
    )
    op.create_index("links_by_user", "links", ["user_key"])
    op.create_table(
        "ties",
        sa.Column("digest", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("other", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("user_key", sa.Integer()),
    )
    op.create_table(
        "other_buyers",
        sa.Column("order_id", sa.Text(), primary_key=True),
        sa.Column("digest", sa.BigInteger(), primary_key=True, autoincrement=False),
    )
    op.create_index("other_buyers_by_digest", "other_buyers", ["digest"])
    op.execute(f"INSERT INTO links SELECT visitor_digest, {UNKEYED}, true, user_key, NULL FROM logins")
    op.drop_table("logins")
    settle_orders_and_people(op.get_bind())
