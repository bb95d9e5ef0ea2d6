"""The feature flags and the kill switch."""

import pytest

from simcore.service.admin import kill_switch
from simcore.service.admin.recorder import HOUR, NOBODY
from simcore.service.store.database import now
from simcore.service.store.tables import hours
from support.serving import QUICK, eventually, refusal

FLAGS = "/v1/operator/flags"


def record(served, agos, tenant_id, **counts):
    zeros = dict.fromkeys(("requests", "failed_requests", "runs", "failed_runs", "downtime_s"), 0)
    row, hour = zeros | counts | {"tenant_id": tenant_id}, kill_switch.now() // HOUR
    with served.store.db.write() as db:
        db.execute(hours.insert(), [row | {"hour": hour - ago} for ago in agos])


def user(served):
    """A tenant that has a run, which waits."""
    api = served.tenant(max_running=0)
    api.submit()
    return api.tenant_id


def enabled(served):
    kill_switch.watch(served.store)
    return served.admin.ok("GET", FLAGS)["scaleup_enabled"]


def test_the_rule(serve, monkeypatch):
    begun = now()
    monkeypatch.setattr(kill_switch, "now", lambda: begun)  # no hour ends meanwhile

    def failed(of, failures, total):
        return {of: total, f"failed_{of}": failures}

    def trips(agos, *counts):
        with served.store.db.write() as db:
            db.execute(hours.delete())
        for tenant_id, figures in counts:
            record(served, agos, tenant_id, **figures)
        with served.store.db.read() as db:
            return kill_switch.state(db).error_rate_p95 > 0.02

    with serve() as served:
        a, idle = user(served), served.tenant().tenant_id
        for of in ("requests", "runs"):
            assert trips((1, 22), (a, failed(of, 5, 249)))
            assert not trips((1, 22), (a, failed(of, 5, 250)))  # 2 % is not over 2 %
            assert not trips((1, 22), (a, failed(of, 4, 4)))  # too few
            assert not trips((1,), (a, failed(of, 99, 99)))  # one hour is within the P95
            assert not trips((1, 24), (a, failed(of, 99, 99)))  # a day ago
        assert trips((1, 2), (a, failed("runs", 5, 10) | {"requests": 10**6}))

        flood = failed("requests", 999, 999)
        assert not trips((1, 2), (idle, flood), (NOBODY, flood))
        b = user(served)
        assert not trips((1, 2), (a, flood))
        assert not trips((1, 2), (a, flood), (b, failed("requests", 4, 10)))
        assert trips((1, 2), (a, flood), (b, failed("requests", 5, 10)))


def test_it_trips_once_stays_off_and_can_trip_again(serve, monkeypatch):
    with serve() as served:
        key, tenant_id = served.admin.key, user(served)
        record(served, (1, 2), tenant_id, runs=10, failed_runs=5)
    with serve() as served:
        api = served.admin = served.client(key)
        assert not api.ok("GET", FLAGS)["scaleup_enabled"]  # by its own chore
        assert refusal(api.post("/v1/runs", json=QUICK)) == (503, "DISABLED")
    with serve() as served:
        api = served.admin = served.client(key)
        assert not enabled(served)
        switch = api.ok("GET", "/v1/operator/dashboard")["kill_switch"]
        assert (bool(switch["tripped_at"]), switch["error_rate_p95"]) == (True, 0.5)
        assert "simcore_kill_switch_tripped 1.0" in api.get("/metrics").text
        (entry,) = api.ok("GET", "/v1/admin/audit")["items"]
        assert (entry["key_name"], entry["resource"]) == ("kill switch", FLAGS)

        api.ok("PATCH", FLAGS, json={"scaleup_enabled": True})
        assert enabled(served)
        assert api.ok("GET", "/v1/operator/dashboard")["kill_switch"]["tripped_at"] is None
        record(served, (-2, -3), tenant_id, runs=10, failed_runs=5)
        monkeypatch.setattr(kill_switch, "now", lambda: now() + 3 * HOUR)
        assert not enabled(served)


@pytest.mark.parametrize("name", ["scaleup_enabled", "ui_scaleup_beta"])
def test_a_flag_is_the_operators_and_leaves_the_other_alone(serve, name):
    with serve() as served:
        api, team = served.admin, served.tenant(max_running=0)
        waiting, on = team.submit(), {"scaleup_enabled": True, "ui_scaleup_beta": True}
        assert refusal(team.patch(FLAGS, json={name: False})) == (403, "FORBIDDEN")
        assert refusal(api.patch(FLAGS, json={name: "no"})) == (422, "BAD_REQUEST")
        assert api.ok("PATCH", FLAGS, json={name: False}) == on | {name: False}
        kill_switch.watch(served.store)
        assert api.ok("GET", "/v1/operator/dashboard")["kill_switch"]["tripped_at"] is None
        status = team.post("/v1/runs", json=QUICK).status_code
        reason = team.ok("GET", f"/v1/runs/{waiting}")["reason"]
        paused = name == "scaleup_enabled"
        assert (status, reason) == ((503, "Disabled") if paused else (201, "QuotaExceeded"))
        if paused:
            api.ok("PATCH", f"/v1/operator/tenants/{team.tenant_id}", json={"max_running": 1})
            served.service.dispatcher.polled_s = 0
            eventually(lambda: served.service.dispatcher.polled_s)
            assert team.ok("GET", f"/v1/runs/{waiting}")["status"] == "pending"
            api.ok("PATCH", FLAGS, json={name: True})
            team.until(waiting, "succeeded")
