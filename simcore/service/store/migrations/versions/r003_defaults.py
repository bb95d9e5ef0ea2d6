"""Spells out what rows left to two defaults that have changed: a pod's runtime, and STG's width."""

import json
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from alembic import op

revision, down_revision = "003", "002"

_ONE_BYTE = "STG states sizes in elements, and each is taken as one byte."
_TWO_BYTES = "STG states sizes in elements, and each is taken as 16 bits."


def upgrade() -> None:
    _rewrite("runs", "job", _keep_ideal)
    _rewrite("designs", "spec", _make_typical)
    _rewrite("workloads", "summary", _widen_elements)


def _keep_ideal(job: dict[str, Any]) -> None:
    """A run keeps the pod that it was submitted with."""
    if job["pod"]:
        job["pod"].setdefault("runtime", None)


def _make_typical(spec: dict[str, Any]) -> None:
    """A saved pod changes as a pod file does. The table also holds nodes, switches and links."""
    if "nodes" in spec:
        spec.setdefault("runtime", {})


def _widen_elements(summary: dict[str, Any]) -> None:
    """The totals must be those that a run now reads from the stored trace."""
    warnings = summary["warnings"]
    if any(text.startswith(_ONE_BYTE) for text in warnings):
        warnings[:] = [_TWO_BYTES if text.startswith(_ONE_BYTE) else text for text in warnings]
        for totals in (*summary["collectives"].values(), summary["sends"], summary["receives"]):
            totals["bytes"] *= 2


def _rewrite(name: str, column: str, change: Callable[[dict[str, Any]], None]) -> None:
    """A page of rows at a time, since a service may hold millions of runs."""
    table, db = sa.table(name, sa.column("id"), sa.column(column)), op.get_bind()
    page, last = sa.select(table).order_by(table.c.id).limit(1000), ""
    while rows := db.execute(page.where(table.c.id > last)).all():
        for last, text in rows:
            change(value := json.loads(text))
            if (changed := json.dumps(value)) != text:
                db.execute(table.update().where(table.c.id == last).values({column: changed}))
