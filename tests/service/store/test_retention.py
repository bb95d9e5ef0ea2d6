"""How long things are kept, and what the telemetry events hold."""

import json
import logging
from datetime import UTC, datetime, timedelta

from simcore.service.routes import run_states
from simcore.service.store.database import DAY, now
from support.serving import QUICK, refusal

# Each also has `event` and `ts`, and anything further is under `meta`.
PROPERTIES = {
    "simulation_started": "run_id pod_id gpu_total seed mapping",
    "simulation_completed": "run_id wall_ms sim_ms success engine artifacts_bytes",
    "validation_failed": "pod_id errors duration_ms",
    "results_published": "run_id size_bytes distribution tokens_per_sec_p95",
    "rate_limited": "tenant_id limit reason retry_after_s",
    "conflict": "idempotency_key resource original_run_id",
    "engine_failure": "run_id stage error_code message",
}
UNFIT = {"file": ("w", "ops: [{type: all_reduce, bytes: 8, algorithm: switch}]")}


def test_the_seven_events_have_exactly_their_properties(served, caplog):
    caplog.set_level(logging.INFO, "simcore.events")
    api, full = served.tenant(), served.tenant(max_pending=0)
    first = api.post("/v1/runs", json=QUICK | {"seed": 42}, headers={"Idempotency-Key": "abc"})
    api.post("/v1/runs", json=QUICK, headers={"Idempotency-Key": "abc"})
    api.post("/v1/runs", json=QUICK | {"mapping": [0, 0]})
    full.post("/v1/runs", json=QUICK)
    api.until(api.submit(workload_id=api.ok("POST", "/v1/workloads", files=UNFIT)["id"]), "failed")
    run = api.until(first.json()["id"], "succeeded")

    events = [e for client in (api, full) for e in client.ok("GET", "/v1/admin/events")["items"]]
    events = [event for event in events if event["event"] in PROPERTIES]
    assert {event["event"] for event in events} == PROPERTIES.keys()
    for event in events:
        assert event.keys() == {"event", "ts", "meta", *PROPERTIES[event["event"]].split()}
        assert event["ts"].endswith("Z")
        assert abs(datetime.fromisoformat(event["ts"]) - datetime.now(UTC)) < timedelta(hours=1)
        assert event["meta"]["request_id"]
    logged = [
        json.loads(record.message) for record in caplog.records if record.name == "simcore.events"
    ]
    assert {event["event"] for event in logged} >= PROPERTIES.keys()

    named = {e["event"]: e for e in events if e.get("run_id", run["id"]) == run["id"]}
    started, summary = named["simulation_started"], run["summary"]
    assert (started["gpu_total"], started["seed"], started["mapping"]) == (8, 42, "linear")
    assert started["meta"]["request_id"] == first.headers["X-Request-Id"]
    assert named["simulation_completed"]["sim_ms"] == summary["sim_time_us"] / 1000
    times_us = {key: summary["completion_us"][key] for key in ("p50", "p95")}
    assert named["results_published"]["distribution"] == times_us
    assert named["conflict"]["original_run_id"] == run["id"]
    assert named["rate_limited"]["reason"] == "tenant_concurrency"
    assert named["validation_failed"]["errors"][0].keys() >= {"code", "message", "details"}


def test_artifacts_go_after_30_days_unless_kept_and_the_record_stays(serve, monkeypatch):
    def after(days):
        monkeypatch.setattr(run_states, "now", lambda: now() + days * DAY)
        served.store.expire(now() + days * DAY)
        return [api.get(f"/v1/results/{id}").status_code for id in (usual, kept)]

    with serve() as served:
        api = served.admin
        usual, kept = api.submit(), api.submit()  # equal, so they share files
        run, _ = api.until(usual, "succeeded"), api.until(kept, "succeeded")
        api.ok("PATCH", f"/v1/runs/{kept}", json={"keep_days": 90})
        workload = api.ok("POST", "/v1/workloads", files=UNFIT)["id"]
        audit = api.ok("GET", "/v1/admin/audit")

        assert after(29) == [200, 200]
        assert after(31) == [410, 200]
        assert api.ok("GET", f"/v1/runs/{usual}") == run
        assert (api.events(usual), api.ok("GET", "/v1/admin/audit")) == ([], audit)
        for path in ("artifacts", "artifacts/result.h5"):
            assert refusal(api.get(f"/v1/runs/{usual}/{path}")) == (410, "EXPIRED")
        assert refusal(api.patch(f"/v1/runs/{usual}", json={"keep_days": 9})) == (410, "EXPIRED")
        for artifact in api.ok("GET", f"/v1/runs/{kept}/artifacts")["items"]:
            assert api.get(f"/v1/runs/{kept}/artifacts/{artifact['name']}").status_code == 200

        assert after(91) == [410, 410]
        assert len(list(served.store.artifacts.folder.glob("??/*"))) == 1  # the workload's
        assert api.ok("GET", f"/v1/workloads/{workload}")


def test_the_operator_chooses_how_long(serve):
    with serve(keep_days=7) as served:
        api = served.tenant(max_running=0)
        run = api.ok("POST", f"/v1/runs/{api.submit()}/cancel")
        ends, expires = (datetime.fromisoformat(run[f"{k}_at"]) for k in ("finished", "expires"))
        assert expires - ends == timedelta(days=7)
