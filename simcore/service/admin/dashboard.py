"""The service's figures against its targets. None of them costs more with more runs."""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa

from simcore.protocol import Dashboard, ErrorBudget, FunnelStep, Hour, Latency
from simcore.service.admin import kill_switch
from simcore.service.admin.recorder import HOUR, MONTH, STEPS
from simcore.service.store.database import SECOND, Connection, moment, now
from simcore.service.store.store import fact
from simcore.service.store.tables import adoption, hours, runs

TARGETS_S = {"orchestration": 300, "publish": 120}
AVAILABILITY = 0.995

_RUNS = 1000
_COUNTS = ("requests", "failed_requests", "runs", "failed_runs")


def dashboard(db: Connection) -> Dashboard:
    newest = sa.select(runs.c.timings).where(runs.c.finished > now() - MONTH)
    timings = db.scalars(newest.order_by(runs.c.finished.desc()).limit(_RUNS)).all()
    return Dashboard(
        orchestration=_latency("orchestration", timings),
        publish=_latency("publish", timings),
        funnel=_funnel(db),
        error_budget=error_budget(db),
        hours=_hours(db),
        kill_switch=kill_switch.state(db),
        last_backup_at=moment(fact(db, "last_backup")),
    )


def error_budget(db: Connection) -> ErrorBudget:
    sums = sa.select(_sum("requests"), _sum("failed_requests"), _sum("downtime_s"))
    month = sums.where(hours.c.hour > (now() - MONTH) // HOUR)
    requests, failed, down_s = db.execute(month).one()
    lost = min(max(failed / max(requests, 1), down_s * SECOND / MONTH), 1)
    return ErrorBudget(
        target=AVAILABILITY,
        availability=1 - lost,
        remaining=1 - lost / (1 - AVAILABILITY),
        requests=requests,
        failed_requests=failed,
        downtime_s=down_s,
    )


def _latency(stage: str, timings: Any) -> Latency:
    seconds = [timing[stage] for timing in timings if timing and stage in timing]
    p95_s = kill_switch.p95(seconds) if seconds else None
    return Latency(p95_s=p95_s, target_s=TARGETS_S[stage], runs=len(seconds))


def _funnel(db: Connection) -> list[FunnelStep]:
    takers = defaultdict(set)
    for row in db.execute(adoption.select().where(adoption.c.taken > now() - MONTH)):
        takers[row.step].add(row.key_id)
    left, steps = takers["signed_in"], []
    for step in STEPS:
        left = left & takers[step]
        steps.append(FunnelStep.model_validate({"step": step, "keys": len(left)}))
    return steps


def _hours(db: Connection) -> list[Hour]:
    first = now() // HOUR - kill_switch.HOURS + 1
    query = sa.select(hours.c.hour, *map(_sum, _COUNTS)).where(hours.c.hour >= first)
    found = {hour: counts for hour, *counts in db.execute(query.group_by(hours.c.hour))}
    shown = []
    for hour in range(first, first + kill_switch.HOURS):
        totals = dict(zip(_COUNTS, found.get(hour, [0] * len(_COUNTS)), strict=True))
        rate = max(totals[f"failed_{of}"] / max(totals[of], 1) for of in ("requests", "runs"))
        shown.append(Hour(start=moment(hour * HOUR), **totals, error_rate=min(rate, 1)))
    return shown


def _sum(column: str) -> sa.ColumnElement[int]:
    return sa.cast(sa.func.coalesce(sa.func.sum(hours.c[column]), 0), sa.BigInteger)
