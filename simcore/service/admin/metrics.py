"""For Prometheus. No label holds anything that a user chose, so the series are few."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import product

import sqlalchemy as sa
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.requests import Request

from simcore.protocol import STAGES
from simcore.service.admin import kill_switch
from simcore.service.admin.dashboard import error_budget
from simcore.service.admin.recorder import OWN_FAULTS, has_failed
from simcore.service.store.database import SECOND, Connection, Row, now
from simcore.service.store.store import Store, fact, flags
from simcore.service.store.tables import runs, tenants
from simcore.service.workers.dispatcher import Dispatcher

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")
_FAILING_STAGES = ("orchestration", "preprocessing", "simulation", "publish")
_REQUEST_S = (0.01, 0.05, 0.2, 1, 5, 30)
_STAGE_S = (0.5, 2, 10, 30, 60, 120, 300, 360, 900, 1800, 3600)  # each budget is an edge


class Metrics(Collector):
    def __init__(self, store: Store, dispatcher: Dispatcher) -> None:
        self.store, self.dispatcher, self.registry = store, dispatcher, CollectorRegistry()
        self.stored_bytes = 0

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(f"simcore_{name}", text, labels, registry=self.registry)

        def histogram(name: str, text: str, edges: tuple[float, ...], *labels: str) -> Histogram:
            return Histogram(f"simcore_{name}", text, labels, registry=self.registry, buckets=edges)

        self._requests = counter("requests", "Requests answered.", "method", "route", "status")
        self._failed = counter("failed_requests", "Requests that failed by the service's fault.")
        self._request_s = histogram(
            "request_seconds", "Time to answer.", _REQUEST_S, "method", "route"
        )
        self._ended = counter("runs_ended", "Runs that ended, but for cancelled ones.", "status")
        self._failures = counter("run_failures", "Failed runs, by whose fault.", "stage", "fault")
        self._stage_s = histogram("stage_seconds", "Time of a run's stage.", _STAGE_S, "stage")
        # A series that begins at 1 shows no increase.
        for status in ("succeeded", "failed"):
            self._ended.labels(status)
        for stage, fault in product(_FAILING_STAGES, ("service", "input")):
            self._failures.labels(stage, fault)
        for stage in STAGES:
            self._stage_s.labels(stage)
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def observe(self, request: Request, status: int, seconds: float) -> None:
        method = request.method if request.method in _METHODS else "other"
        route = route_of(request)
        self._requests.labels(method, route, status).inc()
        self._request_s.labels(method, route).observe(seconds)
        self._failed.inc(route.startswith(("/v1/", "other")) and has_failed(request, status))

    def count_end(self, event: Row) -> None:
        if event.name == "engine_failure":
            fault = "service" if event.body["error_code"] in OWN_FAULTS else "input"
            self._failures.labels(event.body["stage"], fault).inc()
            return
        self._ended.labels("succeeded" if event.body["success"] else "failed").inc()
        for stage in STAGES:
            if stage in (event.timings or {}):
                self._stage_s.labels(stage).observe(event.timings[stage])

    def measure_store(self) -> None:
        """It walks every artifact, so it is a chore and no part of a scrape."""
        size = 0
        for folder in self.store.artifacts.folder.glob("??"):
            with os.scandir(folder) as files:
                for file in files:
                    with suppress(FileNotFoundError):
                        size += file.stat().st_size
        self.stored_bytes = size

    def collect(self) -> Iterator[GaugeMetricFamily]:
        store, polled_s = self.store, self.dispatcher.polled_s
        disk = shutil.disk_usage(store.folder)
        yield _gauge("artifacts_bytes", "Size of the stored artifacts.", self.stored_bytes)
        yield _gauge("disk_free_bytes", "Free on the data folder's disk.", disk.free)
        yield _gauge("disk_bytes", "Size of the data folder's disk.", disk.total)
        yield _gauge("workers", "The most runs at once.", store.settings.workers)
        idle_s = time.monotonic() - polled_s
        yield _gauge("dispatcher_idle_seconds", "Since the queue was last gone through.", idle_s)
        with store.db.read() as db:
            yield from _from_database(db)


def route_of(request: Request) -> str:
    """As in /v1/runs/{id}. A route may not know the prefix under which it was included."""
    route = getattr(request.scope.get("route"), "path", None)
    if route and request.scope["path"].startswith("/v1/") and not route.startswith("/v1/"):
        return f"/v1{route}"
    return route or "other"


def _from_database(db: Connection) -> Iterator[GaugeMetricFamily]:
    def age_s(since: int | None) -> float:
        return (now() - since) / SECOND if since else 0

    queue = GaugeMetricFamily("simcore_runs", "Runs that have not ended.", labels=["status"])
    for status in ("pending", "starting", "running"):
        count = db.scalar(sa.select(sa.func.count()).where(runs.c.status == status))
        queue.add_metric([status], count or 0)
    yield queue
    waiting = runs.c.status.in_(("pending", "starting"))
    oldest = db.scalar(sa.select(sa.func.min(runs.c.created)).where(waiting))
    yield _gauge("oldest_waiting_seconds", "Age of the oldest run yet to start.", age_s(oldest))
    shown = GaugeMetricFamily("simcore_flag", "1 if the feature flag is on.", labels=["name"])
    for name, value in flags(db):
        shown.add_metric([name], value)
    yield shown
    switch = kill_switch.state(db)
    yield _gauge("kill_switch_tripped", "1 if it has turned runs off.", bool(switch.tripped_at))
    yield _gauge("error_rate_p95", "What the kill switch judges by.", switch.error_rate_p95)
    yield _gauge("error_budget_remaining", "1 if none is spent.", error_budget(db).remaining)
    backup = fact(db, "last_backup") or db.scalar(sa.select(sa.func.min(tenants.c.created)))
    yield _gauge("backup_age_seconds", "Since the last backup, or the first start.", age_s(backup))
    size = db.exec_driver_sql(
        "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        if db.dialect.name == "sqlite"
        else "SELECT pg_database_size(current_database())"
    )
    yield _gauge("database_bytes", "Size of the database.", size.scalar_one())


def _gauge(name: str, text: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"simcore_{name}", text, float(value))
