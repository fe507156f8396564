"""What the merchandiser's key has been shown for each user."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.create_table(
        "allowances",
        sa.Column("user_key", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("renews_at", sa.BigInteger(), nullable=False),
        sa.Column("look_count", sa.Integer(), nullable=False),
        sa.Column("looks", sa.JSON(), nullable=False),
        sa.Column("far_places", sa.JSON(), nullable=False),
    )
