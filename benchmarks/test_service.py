"""Runs of 144 GPUs through a real `simrun serve`, and how quickly it answers meanwhile."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest

import simcore
from support import serving
from support.serve_process import Server, digest_of

from .measure import POD_144

REQUEST = {"pod_id": "ualink-144", "workload_id": "llm-144", "until": "500ms"}
REQUESTS = [REQUEST | {"mode": mode} for mode in ("push", "pull")]
TARGET = "under 200 ms"


@pytest.fixture(scope="module")
def digests():
    return list(map(digest_of, REQUESTS))


@pytest.fixture(params=["sqlite", "postgresql"])
def server(request, tmp_path):
    with ExitStack() as stack:
        url = stack.enter_context(serving.postgresql())() if request.param != "sqlite" else None
        yield stack.enter_context(Server(tmp_path / "data", database_url=url))


def timed(api, path, body):
    begun = time.perf_counter()
    return api.ok("POST", path, json=body), time.perf_counter() - begun


def p95(seconds):
    return f"{np.percentile(seconds, 95) * 1e3:.0f} ms, of {len(seconds)}"


@pytest.mark.parametrize("count", [5, 50])
def test_at_once(server, count, digests, figure, request):
    """Until all have ended, a user validates a pod, validates a run, submits it and cancels it."""
    api, pod = server.api, simcore.load_pod(POD_144).to_dict()
    probes = {"/v1/scaleup/pods/validate": pod, "/v1/runs/validate": REQUEST, "/v1/runs": REQUEST}
    seconds, begun = {path: [] for path in probes}, time.perf_counter()
    with ThreadPoolExecutor(count) as pool:
        burst = list(pool.map(lambda i: timed(api, "/v1/runs", REQUESTS[i % 2]), range(count)))
    waiting, runs, most = [run["id"] for run, _ in burst], [], 0
    while waiting:
        for path, body in probes.items():
            answer, took = timed(api, path, body)
            seconds[path].append(took)
        api.ok("POST", f"/v1/runs/{answer['id']}/cancel")
        most = max(most, len(api.ok("GET", "/v1/runs?status=running")["items"]))
        while waiting and (run := api.ok("GET", f"/v1/runs/{waiting[0]}"))["finished_at"]:
            runs.append(run)
            waiting.pop(0)
        time.sleep(0.1)
    took = time.perf_counter() - begun
    assert [run["summary"]["digest"] for run in runs] == [digests[i % 2] for i in range(count)]
    database = request.node.callspec.params["server"]
    figure(f"service, {database}: {count} runs, up to {most} at a time", f"{took:.1f} s", "")
    figure(f"  P95 of the {count} submissions themselves", p95([s for _, s in burst]), TARGET)
    for path, own in seconds.items():
        figure(f"  P95 of POST {path} meanwhile", p95(own), TARGET)
