"""The dashboard, health and metrics."""

import time
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from prometheus_client.parser import text_string_to_metric_families

from simcore.service.admin import recorder
from simcore.service.routes import runs as run_routes
from simcore.service.store.database import DAY, SECOND, insert, now
from simcore.service.store.store import fact, set_fact
from simcore.service.store.tables import hours, runs
from simcore.service.workers.launchers import LocalLauncher
from support.serving import QUICK, SLOW, eventually, refusal

DASHBOARD = "/v1/operator/dashboard"


def test_the_dashboard_follows_what_users_do(serve):
    with serve() as served:
        api, other = served.admin, served.tenant()
        assert api.ok("GET", DASHBOARD)["orchestration"] == {
            "p95_s": None,
            "target_s": 300,
            "runs": 0,
        }
        assert refusal(other.get(DASHBOARD)) == (403, "FORBIDDEN")
        run = other.until(other.submit())
        other.ok("GET", f"/v1/results/{run['id']}")
        shown = api.ok("GET", DASHBOARD)
        for stage, target_s in (("orchestration", 300), ("publish", 120)):
            assert shown[stage] == {
                "p95_s": run["timings_s"][stage],
                "target_s": target_s,
                "runs": 1,
            }
        funnel = {step["step"]: step["keys"] for step in shown["funnel"]}
        assert funnel == {
            "signed_in": 2,
            "validated": 1,
            "submitted": 1,
            "read_result": 1,
            "compared": 0,
        }
        assert len(shown["hours"]) == 24
        assert sum(hour["runs"] for hour in shown["hours"]) == 1
        assert shown["error_budget"]["remaining"] == 1


def scrape(api):
    """A function that sums the samples that have a name and those labels."""
    families = text_string_to_metric_families(api.get("/metrics").raise_for_status().text)
    samples = [sample for family in families for sample in family.samples]

    def total(name, **labels):
        named = [sample for sample in samples if sample.name == f"simcore_{name}"]
        assert named
        return sum(sample.value for sample in named if labels.items() <= sample.labels.items())

    return SimpleNamespace(total=total, samples=samples)


def test_a_p95_is_of_the_months_runs(serve):
    with serve() as served:
        with served.store.db.write() as db:
            same = {"kind": "run", "name": "r", "status": "succeeded", "job": {}, "attempt": 1}
            same |= {"tenant_id": served.admin.tenant_id, "cancelling": False}
            for seconds, days in [*((n, 29) for n in range(1, 101)), (9999, 31)]:
                timings = {"orchestration": seconds, "publish": seconds / 10}
                insert(db, runs, **same, timings=timings, finished=now() - days * DAY)
        shown = served.admin.ok("GET", DASHBOARD)
        assert (shown["orchestration"]["p95_s"], shown["publish"]["p95_s"]) == (95, 9.5)


def test_failures_and_downtime_spend_the_budget_and_outlast_a_restart(serve, monkeypatch):
    with serve() as served:
        api = served.admin
        api.ok("PATCH", "/v1/operator/flags", json={"scaleup_enabled": False})
        assert api.post("/v1/runs", json=QUICK).status_code == 503  # no failure
        assert api.get("/v1/runs/none").status_code == 404  # nor this
        assert served.client().get("/v1/runs").status_code == 401  # no request at all
        with monkeypatch.context() as patch:
            patch.setattr(run_routes, "Presenter", None)
            assert api.get("/v1/runs").status_code == 500
        eventually(lambda: scrape(api).total("failed_requests_total") == 1)
        with served.store.db.write() as db:
            for days, requests, failed in (29, 1996, 4), (31, 1000, 1000):
                row = {"hour": (now() - days * DAY) // recorder.HOUR, "tenant_id": "t", "runs": 0}
                row |= {"requests": requests, "failed_requests": failed}
                db.execute(hours.insert(), row | {"failed_runs": 0, "downtime_s": 0})
    with serve() as served:
        budget = served.client(api.key).ok("GET", DASHBOARD)["error_budget"]
        assert (budget["requests"], budget["failed_requests"]) == (2000, 5)
        assert (budget["availability"], budget["remaining"]) == pytest.approx((0.9975, 0.5))
    with served.store.db.write() as db:  # 0.5 % of 30 days is 3.6 hours
        set_fact(db, "recorded", fact(db, "recorded") | {"at": now() - 7.2 * 3600 * SECOND})
    served.store.close()
    with serve() as served:
        budget = served.client(api.key).ok("GET", DASHBOARD)["error_budget"]
        assert budget["remaining"] == pytest.approx(-1, abs=0.01)


def test_metrics_tell_the_services_faults_from_bad_input(serve):
    with serve(attempts=1, workers=1) as served:
        api, other = served.admin, served.tenant()
        scraper = served.key(api, "viewer")
        assert refusal(other.get("/metrics")) == (403, "FORBIDDEN")
        assert refusal(served.client().get("/metrics")) == (401, "UNAUTHENTICATED")
        assert refusal(scraper.get(DASHBOARD)) == (403, "FORBIDDEN")

        text = "ops: [{type: all_reduce, bytes: 8, algorithm: switch}]"
        unfit = other.ok("POST", "/v1/workloads", files={"file": ("w", text)})["id"]
        killed = other.until(other.submit(SLOW), "running")["id"]
        bad = other.submit(workload_id=unfit)
        busy = scrape(scraper).total
        assert (busy("runs", status="running"), busy("runs", status="pending")) == (1, 1)
        assert busy("oldest_waiting_seconds") > 0
        attempt = run_routes.attempt_of(served.store, SimpleNamespace(id=killed, attempt=1))
        LocalLauncher(attempt, served.store.settings).stop()
        assert other.until(killed, "failed")["reason"] == "ENGINE_FAILURE"
        other.until(bad, "failed")
        other.ok("DELETE", f"/v1/runs/{killed}")  # it still counts
        other.request("PURGE", "/v1/made-up")
        served.service.metrics.measure_store()

        shown = scrape(scraper)
        assert shown.total("run_failures_total", fault="service") == 1
        assert shown.total("run_failures_total", fault="input", stage="preprocessing") == 1
        assert shown.total("runs_ended_total", status="failed") == 2
        assert shown.total("stage_seconds_count", stage="orchestration") >= 1
        assert shown.total("requests_total", method="POST", route="/v1/runs", status="201") == 2
        stored = sum(file.stat().st_size for file in served.store.artifacts.folder.glob("??/*"))
        assert shown.total("artifacts_bytes") == stored > 0
        assert shown.total("database_bytes") > 0
        labels = " ".join(value for sample in shown.samples for value in sample.labels.values())
        assert not any(word in labels for word in (killed, other.tenant_id, "PURGE", "made-up"))
        by_hour = api.ok("GET", DASHBOARD)["hours"]
        assert [sum(hour[key] for hour in by_hour) for key in ("runs", "failed_runs")] == [2, 1]


def test_health_needs_no_key_and_names_what_is_wrong(serve, monkeypatch):
    def away():
        raise sa.exc.OperationalError("", None, Exception("password=private"))

    with serve() as served:
        anybody, dispatcher = served.client(), served.service.dispatcher
        assert anybody.ok("GET", "/health/ready") == {"status": "ok"}
        dispatcher.stop()
        dispatcher.polled_s = time.monotonic() - 61
        assert "queue is stalled" in anybody.get("/health/ready").text
        monkeypatch.setattr(served.store.db, "read", away)
        unready = anybody.get("/health/ready")
        assert refusal(unready) == (503, "UNAVAILABLE")
        assert ("database" in unready.text, "private" in unready.text) == (True, False)
        assert anybody.ok("GET", "/health/live") == {"status": "ok"}
