"""`simrun serve` as a process of its own, which can be killed, and the processes of its runs."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from simcore.service.admin.console import new_key
from simcore.service.settings import Settings
from support import SIMRUN
from support.serving import Api, eventually


class Server:
    """`api` is the admin's. Its port stays reserved, so no other test takes it between starts."""

    def __init__(self, data, *options, database_url=None, log=None):
        self.data, self.log = data, log or data.with_suffix(".log")
        self.options = [
            "--data",
            data,
            *options,
            *["--database-url", database_url] * bool(database_url),
        ]
        self.api = self.process = None
        self._where = Settings(data, database_url)
        self._reserved = socket.socket()
        self._reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reserved.bind(("127.0.0.1", 0))

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        self.kill()
        signal_all(processes(self.data))
        self._reserved.close()
        if self.api:
            self.api.close()

    def spawn(self):
        _, port = self._reserved.getsockname()
        command = [*SIMRUN, "serve", f"--port={port}", *map(str, self.options)]
        with self.log.open("a") as log:
            self._logged = log.tell()
            self.process = subprocess.Popen(command, stdout=log, stderr=log)

    def start(self):
        def said(pattern):
            text = self.log.read_bytes()[self._logged :].decode()
            assert self.process.poll() is None, text
            return re.search(pattern, text)

        self.spawn()
        url = eventually(lambda: said(r"Serving .* at (\S+)\n"))[1]
        self.api = self.api or Api(url, new_key(self._where, None, "admin", "admin")[0])
        self.api.ok("GET", "/v1/runs?limit=1")
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()


def holder(folder, monkeypatch):
    """Gives a context in which new workers wait before they begin. Call it before a `Server`."""
    (commands := folder / "held").mkdir()
    wait = 'while [ -e "$0.hold" ]; do sleep 0.02; done'
    (commands / "nice").write_text(f'#!/bin/sh\n{wait}\nexec {shutil.which("nice")} "$@"\n')
    (commands / "nice").chmod(0o755)
    monkeypatch.setenv("PATH", f"{commands}:{os.environ['PATH']}")

    @contextmanager
    def held():
        (commands / "nice.hold").touch()
        try:
            yield
        finally:
            (commands / "nice.hold").unlink()

    return held


def processes(data):
    """The command of each process that works in a run's folder, by its id."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(data / "work"):
                found[int(process.name)] = (process / "cmdline").read_text().split("\0")[:-1]
    return found


def signal_all(pids, number=signal.SIGKILL):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def assert_nothing_is_left(data):
    eventually(lambda: not (processes(data) or any((data / "work").iterdir())))


def simulating(api, run_id, attempt=1):
    """Wait until that attempt's engine runs."""

    def reached():
        run = api.until(run_id, "running")
        assert run["attempts"] <= attempt, log_of(api, run_id)
        return run["attempts"] == attempt and run["sim_time_us"]

    eventually(reached)


def log_of(api, run_id):
    return api.ok("GET", f"/v1/runs/{run_id}/logs")["text"]


def count(api, run_id, event):
    events = api.ok("GET", f"/v1/runs/{run_id}/events?limit=500")["items"]
    return sum(own["event"] == event for own in events)


def digest_of(request):
    """What `simrun run` gives for a request that names a bundled pod and workload."""
    names = request["pod_id"], request["workload_id"]
    options = [f"--{key}={own}" for key, own in request.items() if not key.endswith("_id")]
    return json.loads(subprocess.check_output([*SIMRUN, "run", *names, *options, "--json"]))[
        "digest"
    ]


def submit_at_once(api, requests):
    with ThreadPoolExecutor(len(requests)) as pool:
        return list(pool.map(api.submit, requests))
