"""A service with 100,000 runs beside one with 100. Their requests alternate, so noise hits both."""

import random
import time
import uuid
from contextlib import ExitStack, contextmanager
from functools import partial
from statistics import median

import pytest
import sqlalchemy as sa

from simcore.protocol import Quotas
from simcore.service.routes.calls import Paging
from simcore.service.store import accounts
from simcore.service.store.tables import audit, events, metadata, runs
from support import serving

SIZES = 100, 100_000
LIMIT = 20
LISTS = [
    "/v1/runs?",
    "/v1/runs?status=failed",
    "/v1/runs?kind=scenario",
    "/v1/runs?status=failed&kind=scenario",
    "/v1/runs?status=running",  # none
    "/v1/admin/events?",
    "/v1/admin/audit?",
]


def fill(served, count):
    """Copies of one real run, event and audit entry. The oldest 50 are all that filters find."""
    api, draw = served.tenant(max_running=0), random.Random(0)
    api.ok("POST", f"/v1/runs/{api.submit()}/cancel")
    for table in (runs, events, audit):
        with served.store.db.write() as db:
            model = db.execute(table.select()).first()._asdict()
            rows = [
                model | {"id": str(uuid.UUID(int=draw.getrandbits(128))), "created": created}
                for created in range(model["created"] - count, model["created"] - 1)
            ]
            for row in rows[:50] * (table is runs):
                row.update(status="failed", kind="scenario")
            db.execute(table.insert(), rows)
            if not served.store.db.is_sqlite:
                db.exec_driver_sql(f"ANALYZE {table.name}")  # as autovacuum soon would
    return api


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def pair(request, tmp_path_factory):
    with ExitStack() as stack:
        new = stack.enter_context(serving.postgresql()) if request.param != "sqlite" else None
        services = [
            stack.enter_context(
                serving.serving(tmp_path_factory.mktemp("data"), database_url=new and new())
            )
            for _ in SIZES
        ]
        yield request.param, [own.store.db for own in services], list(map(fill, services, SIZES))


def last_page(database, route):
    """The URL of the oldest rows."""
    table = metadata.tables[route.partition("?")[0].rpartition("/")[2]]
    with database.read() as db:
        cursor = Paging(LIMIT + 1).page(db, table, id, oldest_first=True).next_cursor
    return f"{route}&limit={LIMIT}&cursor={cursor}"


def compared(figure, what, *requests):
    seconds = [[] for _ in requests]
    for _ in range(50):
        for times, request in zip(seconds, requests, strict=True):
            begun = time.perf_counter()
            request()
            times.append(time.perf_counter() - begun)
    few, many = (1000 * median(times) for times in seconds)
    figure(what, f"{few:.1f} ms, {many:.1f} ms: {many / few:.2f}", "a ratio of about 1")


def plans(database, request):
    """How the database answers the ordered queries of a request."""
    asked = []

    def note(connection, cursor, statement, parameters, *_):
        if "DESC" in statement:
            asked.append((statement, parameters))

    sa.event.listen(database.engine, "before_cursor_execute", note)
    request()
    sa.event.remove(database.engine, "before_cursor_execute", note)
    explain = "EXPLAIN QUERY PLAN " if database.is_sqlite else "EXPLAIN "
    with database.read() as db:
        return " ".join(row[-1] for s, p in asked for row in db.exec_driver_sql(explain + s, p))


@pytest.mark.parametrize("route", LISTS)
def test_a_list(figure, pair, route):
    name, databases, apis = pair
    pages = {"first": [f"{route}&limit={LIMIT}"] * 2}
    if "running" not in route:
        pages["deep"] = [last_page(database, route) for database in databases]
    for page, urls in pages.items():
        requests = [
            lambda a=api, u=url: a.ok("GET", u) for api, url in zip(apis, urls, strict=True)
        ]
        assert {len(request()["items"]) for request in requests} == {LIMIT * (len(pages) - 1)}
        print(plan := plans(databases[-1], requests[-1]))
        # Hardly any event is older than the deep page, so there the index by time is as good.
        assert "_list" in plan or (page == "deep" and "Index Cond: (created <=" in plan)
        assert not any(word in plan for word in ("SCAN", "TEMP B-TREE", "Seq Scan"))
        compared(figure, f"{name}: {route[4:].rstrip('?')}, {page}", *requests)


@contextmanager
def quiet_tenant(database, url, count):
    """The admin of a tenant whose events are older than all others."""
    with database.write() as db:
        tenant = accounts.add_tenant(db, "quiet", Quotas())
        key = accounts.add_key(db, tenant.id, "admin", "admin")[1]
        model = db.execute(events.select().order_by(events.c.created).limit(1)).one()._asdict()
        rows = [
            model | {"id": str(uuid.uuid4()), "tenant_id": tenant.id, "created": created}
            for created in range(model["created"] - count, model["created"])
        ]
        db.execute(events.insert(), rows)
        if not database.is_sqlite:
            db.exec_driver_sql("ANALYZE events")
    try:
        with serving.Api(url, key) as api:
            yield api
    finally:
        with database.write() as db:
            db.execute(events.delete().where(events.c.tenant_id == tenant.id))


def test_the_events_of_a_quiet_tenant(figure, pair):
    """With a fifth of all events, it tempts a planner to walk them all by time."""
    name, databases, apis = pair
    with ExitStack() as stack:
        quiet = [
            stack.enter_context(quiet_tenant(database, api.base_url, size // 4))
            for database, api, size in zip(databases, apis, SIZES, strict=True)
        ]
        requests = [partial(api.ok, "GET", f"/v1/admin/events?limit={LIMIT}") for api in quiet]
        assert {len(request()["items"]) for request in requests} == {LIMIT}
        assert "events_list" in plans(databases[-1], requests[-1])
        compared(figure, f"{name}: admin/events, of a quiet tenant", *requests)


def test_submission(figure, pair):
    name, _, apis = pair
    compared(figure, f"{name}: submission", *(api.submit for api in apis))
