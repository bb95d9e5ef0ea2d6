"""Lets an audit entry name its resource, and say what changed. Earlier entries stay as they are."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "004", "003"


def upgrade() -> None:
    for name in ("subject", "changes"):
        op.add_column("audit", sa.Column(name, sa.Text))
