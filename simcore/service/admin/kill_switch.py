"""Turns `scaleup_enabled` off when the P95 of the last 24 hourly error rates is over 2 %.

That P95 is the second worst hour. So that neither chance nor one tenant stops everybody, an hour
needs `LEAST_FAILURES`, and is judged without the tenant that had the most of them.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Sequence

import sqlalchemy as sa

from simcore.protocol import KillSwitch
from simcore.service.admin.recorder import HOUR, NOBODY
from simcore.service.store.database import Connection, Row, moment, now
from simcore.service.store.journal import Edit, operator_as
from simcore.service.store.store import Store, fact, flags, set_fact
from simcore.service.store.tables import hours, runs, tenants

THRESHOLD, HOURS, LEAST_FAILURES = 0.02, 24, 5


def p95(values: Sequence[float]) -> float:
    """By nearest rank."""
    return sorted(values)[math.ceil(len(values) * 95 / 100) - 1]


def state(db: Connection) -> KillSwitch:
    known, enabled = fact(db, "kill_switch") or {}, flags(db).scaleup_enabled
    if not enabled and "tripped" in known:
        tripped, rate = moment(known["tripped"]), known["rate"]
    else:
        tripped, rate = None, _error_rate(db, known.get("off", 0))
    return KillSwitch(
        scaleup_enabled=enabled, tripped_at=tripped, error_rate_p95=rate, threshold=THRESHOLD
    )


def watch(store: Store) -> None:
    """Only hours that began after runs were last off count, so it does not trip again at once."""
    with store.db.write() as db:
        known, switch = fact(db, "kill_switch") or {}, state(db)
        if not switch.scaleup_enabled:
            set_fact(db, "kill_switch", known | {"off": now()})
        elif (rate := switch.error_rate_p95) > THRESHOLD:
            set_fact(db, "kill_switch", {"off": now(), "tripped": now(), "rate": rate})
            set_fact(db, "flags", flags(db).model_dump() | {"scaleup_enabled": False})
            operator_as(db, "kill switch").audit(
                db,
                "PATCH",
                "/v1/operator/flags",
                edit=Edit(None, {"scaleup_enabled": True}, {"scaleup_enabled": False}),
            )
            message = "The kill switch has turned runs off: the error rate's P95 is %.1f %%."
            logging.getLogger("simcore").error(message, 100 * rate)
        elif "tripped" in known:
            set_fact(db, "kill_switch", {"off": known["off"]})


def _error_rate(db: Connection, off: int) -> float:
    after = max(off // HOUR, now() // HOUR - HOURS)
    by_hour = defaultdict(list)
    for row in db.execute(hours.select().where(hours.c.hour > after, hours.c.tenant_id != NOBODY)):
        by_hour[row.hour].append(row)
    has_runs = sa.exists().where(runs.c.tenant_id == tenants.c.id)
    users = set(db.scalars(sa.select(tenants.c.id).where(has_runs).limit(2)))
    rates = [
        max(_rate(rows, of, users) for of in ("requests", "runs")) for rows in by_hour.values()
    ]
    return p95(rates + [0] * (HOURS - len(rates)))


def _rate(rows: list[Row], of: str, users: set[str]) -> float:
    """The worst tenant does count if nobody else has runs, since then it stops only itself."""
    rows = sorted(rows, key=lambda row: getattr(row, f"failed_{of}"))
    if users - {rows[-1].tenant_id}:
        rows.pop()
    failed, total = (sum(getattr(row, name) for row in rows) for name in (f"failed_{of}", of))
    return failed / max(total, failed) if failed >= LEAST_FAILURES else 0
