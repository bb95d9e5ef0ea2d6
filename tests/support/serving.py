"""A real service on a loopback port, and a real PostgreSQL server for it."""

import os
import shutil
import subprocess
import tempfile
import threading
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import httpx
import psycopg
import pytest

from simcore.protocol import ENDED, Quotas
from simcore.service.server import http_server, listen
from simcore.service.settings import Settings
from simcore.service.store import accounts
from simcore.service.store.store import Store
from simcore.service.workers.attempt import Attempt
from simcore.service.workers.launchers import LocalLauncher

PATIENCE_S = 300  # for anything that must happen. Only a test that fails waits so long.
QUICK = {"pod_id": "ualink-8", "workload_id": "all-reduce"}
ON_THE_STRICTER = pytest.mark.parametrize("new_database", ["postgresql"], indirect=True)
SLOW = {"pod_id": "ualink-144", "workload_id": "llm-144", "engine": "line"}  # takes hours


class Api(httpx.Client):
    """One key's view of a service."""

    def __init__(self, url, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        # A thread that checks an idle connection may close it just as another takes it up.
        fresh = httpx.Limits(max_keepalive_connections=0)
        super().__init__(
            base_url=url, headers=headers, timeout=PATIENCE_S, trust_env=False, verify=False,
            limits=fresh,
        )  # fmt: skip
        self.key = key

    def ok(self, method, path, **options):
        response = self.request(method, path, **options)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def submit(self, request=QUICK, **more):
        return self.ok("POST", "/v1/runs", json=request | more)["id"]

    def until(self, run_id, *statuses):
        """The run, once it has one of those statuses or, by default, has ended."""

        def reached():
            run = self.ok("GET", f"/v1/runs/{run_id}")
            assert run["status"] in (statuses or ENDED) or run["status"] not in ENDED, run
            return run["status"] in (statuses or ENDED) and run

        return eventually(reached)

    def events(self, run_id):
        return self.ok("GET", f"/v1/runs/{run_id}/events")["items"]


def eventually(check):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return value


def refusal(response):
    """Its status and code. Every refusal has the same shape."""
    body = response.json()
    assert body.keys() == {"errors", "request_id"}, body
    assert all(e.keys() == {"code", "message", "details", "remediation"} for e in body["errors"])
    return response.status_code, body["errors"][0]["code"]


class Served:
    """`admin` is the operator's."""

    def __init__(self, store, url, service):
        self.store, self.url, self.service, self._clients = store, url, service, []
        self.admin = self.tenant()

    def client(self, key=None):
        self._clients.append(Api(self.url, key))
        return self._clients[-1]

    def tenant(self, **quotas):
        """A new tenant's admin."""
        with self.store.db.write() as db:
            tenant = accounts.add_tenant(db, f"team-{uuid.uuid4().hex[:8]}", Quotas(**quotas))
            api = self.client(accounts.add_key(db, tenant.id, "admin", "admin")[1])
        api.tenant_id = tenant.id
        return api

    def key(self, admin, role):
        made = admin.ok("POST", "/v1/admin/keys", json={"name": role, "role": role})
        return self.client(made["key"])


@contextmanager
def serving(data, tls=None, **settings):
    """In this process. Its chores are done once, first, and its workers are stopped at the end."""
    unlimited = {"requests_per_s": 10**5, "keyless_requests_per_s": 10**5}
    store = Store(Settings(Path(data), **unlimited | settings))
    server = http_server(store, tls)
    service = server.config.app.state.service
    chores = service.dispatcher.chores
    chores.append(chores.clear)
    with listen("127.0.0.1", 0) as listener:
        url = f"http{'s' * bool(tls)}://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=[[listener]])
        served = Served(store, url, service)
        thread.start()
        try:
            eventually(lambda: server.started and not chores)
            yield served
        finally:
            for client in served._clients:
                client.close()
            server.should_exit = True
            thread.join()
            for lock in store.work.glob("*/*/lock"):  # one may not have noted its id yet
                worker = LocalLauncher(Attempt(lock.parent), store.settings)
                eventually(lambda worker=worker: worker.stop() or not worker.state())
            store.close()


@contextmanager
def postgresql():
    """A private server on a Unix socket. Yields a function that makes a database, and its URL."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if not found[-1]:
        assert not os.environ.get("SIMCORE_REQUIRE_SERVERS"), "PostgreSQL is missing"
        pytest.skip("PostgreSQL is missing: apt install postgresql")
    programs = Path(found[-1]).resolve().parent
    with tempfile.TemporaryDirectory() as folder:
        user = "nobody" if os.getuid() == 0 else None  # it refuses to run as root
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/db", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        def database():
            name = f"db_{uuid.uuid4().hex}"
            with psycopg.connect(
                host=folder, user="simcore", dbname="postgres", autocommit=True
            ) as c:
                c.execute(f"CREATE DATABASE {name}")
            return f"postgresql://simcore@/{name}?host={folder}"

        run("initdb", "--username=simcore", "--auth=trust", "--no-sync", "--encoding=UTF8")
        options = f"-k {folder} -c listen_addresses= -c fsync=off"
        run(
            "pg_ctl",
            "start",
            "--wait",
            f"--timeout={PATIENCE_S}",
            "-l",
            f"{folder}/log",
            "-o",
            options,
        )
        try:
            yield database
        finally:
            run("pg_ctl", "stop", "--mode=immediate", f"--timeout={PATIENCE_S}")
