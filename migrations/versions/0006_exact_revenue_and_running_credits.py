"""Revenue as an exact integer, and several rows of credits for a user."""

import sqlalchemy as sa
from alembic import op

from app.store.sql.settling import sum_revenue_exactly

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.drop_column("results", "revenue")
    op.add_column("results", sa.Column("revenue", sa.Text(), nullable=False, server_default="0"))
    sum_revenue_exactly(op.get_bind())
    op.rename_table("credits", "old_credits")
    op.create_table(
        "credits",
        sa.Column("user_key", sa.Integer(), autoincrement=False),
        sa.Column("position", sa.BigInteger(), autoincrement=False),
        sa.Column("rules", sa.BigInteger(), nullable=False),
        sa.Column("lines", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("user_key", "position", name="credits_by_user"),
    )
    op.execute("INSERT INTO credits SELECT user_key, position, rules, lines FROM old_credits")
    op.drop_table("old_credits")
