"""Whether a run was a top-up, and why. What was guessed at each reading is settled."""

import sqlalchemy as sa
from alembic import op

from app.store.sql.settling import settle

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("runs", sa.Column("scope", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("scope_reason", sa.Text(), nullable=True))
    settle(op.get_bind())
