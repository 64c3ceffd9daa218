"""Keep when the provider of single sign-on last vouched for each account."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("users", sa.Column("vouched_at", sa.DateTime(timezone=True), nullable=True))
