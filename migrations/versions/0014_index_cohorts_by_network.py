"""Keep which network outlined each study's strain for cohorts. Version 0.1.0 recorded none."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("studies", sa.Column("network", sa.Text(), nullable=True))
    op.create_index("ix_studies_network", "studies", ["simulated", "network"])
