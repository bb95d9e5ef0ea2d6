"""The dashboard, a scrape, a backup and a restore, with 100,000 runs and 1 GiB of artifacts."""

import io
import os
import time
import uuid
from contextlib import ExitStack, closing
from statistics import median

import pytest
import sqlalchemy as sa

from simcore.service.admin.backup import back_up
from simcore.service.admin.restore import restore
from simcore.service.settings import Settings
from simcore.service.store.store import Store, attach
from simcore.service.store.tables import audit, events, runs
from support import serving

RUNS, FILES, FILE_BYTES = 100_000, 2048, 2**19


def fill(served):
    """Copies of one real run, event and audit entry, all of the last minutes."""
    api = served.admin
    run_id = api.until(api.submit(), "succeeded")["id"]
    for table in (runs, events, audit):
        with served.store.db.write() as db:
            model = db.execute(table.select().order_by(table.c.created)).first()._asdict()
            times = range(model["created"] - RUNS + 1, model["created"])
            rows = [model | {"id": str(uuid.uuid4()), "created": created} for created in times]
            db.execute(table.insert(), rows)
            if not served.store.db.is_sqlite:
                db.exec_driver_sql(f"ANALYZE {table.name}")  # as autovacuum soon would
    contents = (io.BytesIO(os.urandom(FILE_BYTES)) for _ in range(FILES))
    blobs = {
        str(n): served.store.artifacts.put(api.tenant_id, own) for n, own in enumerate(contents)
    }
    with served.store.db.write() as db:
        attach(db, run_id, blobs)


def timed(step):
    begun = time.perf_counter()
    return step(), time.perf_counter() - begun


@pytest.mark.parametrize("name", ["sqlite", "postgresql"])
def test_a_large_store(figure, name, tmp_path):
    with ExitStack() as stack:
        new = stack.enter_context(serving.postgresql()) if name != "sqlite" else lambda: None
        served = stack.enter_context(serving.serving(tmp_path / "data", database_url=new()))
        fill(served)
        for path in ("/v1/operator/dashboard", "/metrics"):
            times = [
                timed(lambda p=path: served.admin.get(p).raise_for_status()) for _ in range(21)
            ]
            figure(f"{name}: {path}", f"{1000 * median(s for _, s in times):.0f} ms", "200 ms")
        settings = served.store.settings
        (made, _), seconds = timed(lambda: back_up(settings, tmp_path / "b", with_secret=True))
        figure(f"{name}: backup", f"{seconds:.0f} s", "")
        target = Settings(tmp_path / "new", new())
        figure(f"{name}: restore", f"{timed(lambda: restore(made, target))[1]:.0f} s", "4 hours")
        with closing(Store(target)) as store, store.db.read() as db:
            assert db.scalar(sa.select(sa.func.count()).select_from(runs)) == RUNS
