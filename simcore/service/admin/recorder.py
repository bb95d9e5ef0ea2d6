"""Counts requests and ended runs by the hour, so that no question about them walks all runs."""

import re
import threading
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from starlette.requests import Request

from simcore.service.store.database import DAY, SECOND, Connection, Row, now
from simcore.service.store.store import Store, fact, set_fact
from simcore.service.store.tables import adoption, events, hours, runs

HOUR, MONTH = 3600 * SECOND, 30 * DAY
NOBODY = ""  # the tenant of downtime, and of requests with no valid key

# Any other failure of a run is that of its input.
OWN_FAULTS = (
    "ENGINE_FAILURE", "PROCESS_FAILED", "LAUNCH_FAILED", "DISK_FULL", "ARTIFACT_DAMAGED", "INTERNAL"
)  # fmt: skip

STEPS = {
    "signed_in": re.compile(r".*"),
    "validated": re.compile(r"(POST|PUT|PATCH) /v1/(scaleup/pods.*|runs|runs/validate)"),
    "submitted": re.compile(r"POST /v1/runs"),
    "read_result": re.compile(r"GET /v1/results/.*"),
    "compared": re.compile(r"GET /v1/compare.*"),
}


def has_failed(request: Request, status: int) -> bool:
    """To refuse a run while runs are switched off is no failure."""
    return status >= 500 and getattr(request.state, "error_code", None) != "DISABLED"


class Recorder:
    """Requests are counted in memory until `flush`, so a kill loses up to a minute of them."""

    def __init__(self, store: Store, on_end: Callable[[Row], None]) -> None:
        self.store, self.on_end = store, on_end
        self._counts: Counter[tuple[int, str, str]] = Counter()  # by hour, tenant and column
        self._steps: set[tuple[str, str]] = set()
        self._lock, self._flushing = threading.Lock(), threading.Lock()
        self._started: int | None = now()

    def observe(self, request: Request, status: int, _seconds: float) -> None:
        path, call = request.scope["path"], getattr(request.state, "call", None)
        failed = has_failed(request, status)
        if not (path.startswith("/v1/") and (call or failed)):
            return
        hour, tenant = now() // HOUR, call.tenant_id if call else NOBODY
        with self._lock:
            self._counts[hour, tenant, "requests"] += 1
            self._counts[hour, tenant, "failed_requests"] += failed
            if call and 200 <= status < 300:
                taken = (step for step, routes in STEPS.items() if routes.fullmatch(call.route))
                self._steps.update((call.key_id, step) for step in taken)

    def flush(self) -> None:
        """Afterwards all is written, also what another thread had begun to write."""
        with self._flushing:
            self._flush()

    def _flush(self) -> None:
        with self._lock:
            counts, steps, self._counts, self._steps = self._counts, self._steps, Counter(), set()
        try:
            with self.store.db.write() as db:
                ends = self._write(db, counts.copy(), steps)
        except BaseException:  # they wait for the database to come back
            with self._lock:
                self._counts.update(counts)
                self._steps |= steps
            raise
        self._started = None
        for end in ends:
            self.on_end(end)

    def _write(
        self, db: Connection, counts: Counter[tuple[int, str, str]], steps: set[tuple[str, str]]
    ) -> list[Row]:
        at, last = now(), fact(db, "recorded") or {}
        if self._started and last:
            down_s = max(self._started - last["at"], 0) // SECOND
            counts[at // HOUR, NOBODY, "downtime_s"] += down_s
        ends = list(db.execute(_ENDS.where(events.c.created > last.get("event", 0))))
        for end in ends:
            column = "runs" if end.name == "simulation_completed" else "failed_runs"
            if column == "runs" or end.body["error_code"] in OWN_FAULTS:
                counts[end.created // HOUR, end.tenant_id, column] += 1
        rows: dict[tuple[int, str], dict[str, int]] = defaultdict(dict)
        for (hour, tenant, column), count in counts.items():
            rows[hour, tenant][column] = count
        for (hour, tenant), more in rows.items():
            sums = {column: hours.c[column] + count for column, count in more.items()}
            _put(db, hours, {"hour": hour, "tenant_id": tenant}, sums, _ZEROS | more)
        for key_id, step in steps:
            _put(db, adoption, {"key_id": key_id, "step": step}, {"taken": at}, {"taken": at})
        db.execute(hours.delete().where(hours.c.hour < (at - MONTH) // HOUR))
        db.execute(adoption.delete().where(adoption.c.taken < at - MONTH))
        newest = db.scalar(sa.select(sa.func.max(events.c.created))) or 0
        set_fact(db, "recorded", {"at": at, "event": newest})
        return ends


_ZEROS = {column.name: 0 for column in hours.c if not column.primary_key}
# Events, because a run may be deleted as soon as it has ended.
_ENDS = (
    sa.select(events, runs.c.timings)
    .outerjoin(runs, runs.c.id == events.c.run_id)
    .where(events.c.name.in_(("simulation_completed", "engine_failure")))
)


def _put(
    db: Connection, table: sa.Table, key: dict[str, Any], old: dict[str, Any], new: dict[str, Any]
) -> None:
    if not db.execute(table.update().filter_by(**key).values(old)).rowcount:
        db.execute(table.insert(), key | new)
