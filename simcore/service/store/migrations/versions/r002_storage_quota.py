"""What each tenant stores, and its quota."""

import sqlalchemy as sa
from alembic import op

revision = "002"
down_revision = "001"

_DEFAULT_BYTES = 20 * 2**30
_STORED = """
SELECT tenant_id, SUM(size) FROM (
    SELECT DISTINCT owners.tenant_id, artifacts.address, artifacts.size
    FROM artifacts JOIN (
        SELECT id, tenant_id FROM runs UNION ALL SELECT id, tenant_id FROM workloads
    ) AS owners ON owners.id = artifacts.owner_id
) AS files GROUP BY tenant_id
"""
_SET = "UPDATE tenants SET stored_bytes = :stored, max_storage_bytes = :most WHERE id = :id"


def upgrade() -> None:
    for name, default in (("max_storage_bytes", _DEFAULT_BYTES), ("stored_bytes", 0)):
        column = sa.Column(name, sa.BigInteger(), nullable=False, server_default=str(default))
        op.add_column("tenants", column)
    db = op.get_bind()
    for id, stored in db.execute(sa.text(_STORED)).all():
        # A large tenant gets room to go on, or the upgrade would stop its queued runs.
        most = max(_DEFAULT_BYTES, 2 * int(stored))
        db.execute(sa.text(_SET), {"id": id, "stored": int(stored), "most": most})
