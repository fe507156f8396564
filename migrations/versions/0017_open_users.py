"""The users whom an admin has opened to the merchandiser's key."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.create_table(
        "open_users",
        sa.Column("user_key", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("until", sa.BigInteger()),
    )
