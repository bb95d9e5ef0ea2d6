"""SIGKILL at random moments. For more, run this file with KILLS=300 SEED=1 and `pytest -s`."""

import hashlib
import os
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import cycle, islice

import httpx

from support.serve_process import (
    Server,
    assert_nothing_is_left,
    count,
    digest_of,
    processes,
    signal_all,
)
from support.serving import QUICK, eventually

KILLS, SEED = int(os.environ.get("KILLS", 9)), int(os.environ.get("SEED", 0))
REQUESTS = [QUICK, QUICK | {"mode": "pull"}, QUICK | {"workload_id": "all-to-all"}]
UNFINISHED = 3  # that the submitter keeps up


@cache
def digest(kind):
    return digest_of(REQUESTS[kind])


def keep_submitting(api, done):
    """As a client should: each request again and again, with one key, until it is answered."""

    def answer(*arguments, **options):
        def once():
            with suppress(httpx.TransportError):
                return api.ok(*arguments, **options)

        return eventually(once)

    accepted = []
    while not done.wait(0.1):
        newest = answer("GET", "/v1/runs?limit=10")["items"]
        if sum(not run["finished_at"] for run in newest) < UNFINISHED:
            request, key = REQUESTS[len(accepted) % 3], {"Idempotency-Key": str(len(accepted))}
            accepted.append(answer("POST", "/v1/runs", json=request, headers=key)["id"])
            assert answer("POST", "/v1/runs", json=request, headers=key)["id"] == accepted[-1]
    return accepted


def test_no_run_is_lost_stuck_or_published_twice(new_database, tmp_path):
    chance, data, done = random.Random(SEED), tmp_path / "data", threading.Event()
    victims = list(islice(cycle(["workers", "service", "both"]), KILLS))
    chance.shuffle(victims)
    options = "--workers=2", f"--attempts={KILLS + 1}"
    with Server(data, *options, database_url=new_database()) as server:
        api = server.api
        with ThreadPoolExecutor(1) as pool:
            submitter = pool.submit(keep_submitting, api, done)
            try:
                begun = time.monotonic()
                eventually(lambda: api.ok("GET", "/v1/runs?status=succeeded")["items"])
                life_s = time.monotonic() - begun  # so that kills fall anywhere in a run's life
                for victim in victims:
                    time.sleep(chance.uniform(0, life_s))
                    if victim != "service":
                        workers = eventually(lambda: sorted(processes(data)))
                        signal_all(workers[: chance.randint(1, 2)])
                    if victim != "workers":
                        server.kill()
                        server.start()
            finally:
                done.set()
        accepted = submitter.result()

        runs = [api.until(id, "succeeded") for id in accepted]
        for index, run in enumerate(runs):
            id = run["id"]
            assert api.ok("GET", f"/v1/results/{id}")["digest"] == digest(index % 3)
            assert count(api, id, "results_published") == count(api, id, "run_submitted") == 1
            artifacts = {
                a["name"]: a["sha256"] for a in api.ok("GET", f"/v1/runs/{id}/artifacts")["items"]
            }
            content = api.get(f"/v1/runs/{id}/artifacts/result.h5").content
            assert hashlib.sha256(content).hexdigest() == artifacts["result.h5"]
        newest = api.ok("GET", "/v1/runs?limit=500")["items"]
        assert [run["id"] for run in newest] == accepted[::-1][:500]
        assert_nothing_is_left(data)
    attempts = Counter(run["attempts"] for run in runs)
    assert max(attempts) > 1
    assert "Traceback" not in server.log.read_text()
    print(f"{dict(Counter(victims))} killed; {len(runs)} runs, by attempts {dict(attempts)}")
