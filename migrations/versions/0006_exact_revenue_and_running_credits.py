"""Revenue as an exact integer, and several rows of credits for a user."""

import json
from collections import Counter

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_ALL_MODELS = -1


def upgrade() -> None:
    _sum_revenue_exactly()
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


def _sum_revenue_exactly() -> None:
    """The sums were doubles, which may have drifted. Each user's own credits were exact."""
    connection, sums = op.get_bind(), Counter[tuple[int, int, str, str]]()
    for text in connection.scalars(sa.text("SELECT lines FROM credits"), execution_options={"yield_per": 1000}):
        for ((version, day, placement, strategy), measure, _), amount in json.loads(text):
            if measure == "revenue":
                sums[version, day, placement, strategy] += amount
                sums[_ALL_MODELS, day, placement, strategy] += amount
    op.drop_column("results", "revenue")
    op.add_column("results", sa.Column("revenue", sa.Text(), nullable=False, server_default="0"))
    update = sa.text(
        "UPDATE results SET revenue = :revenue"
        " WHERE model_version = :version AND day = :day AND placement = :placement AND strategy = :strategy"
    )
    names = "version", "day", "placement", "strategy"
    if rows := [dict(zip(names, origin, strict=True), revenue=str(total)) for origin, total in sums.items()]:
        connection.execute(update, rows)
