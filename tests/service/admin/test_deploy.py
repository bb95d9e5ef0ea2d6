"""The files of deploy/, checked by the programs that read them."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families
from ruamel.yaml import YAML

from support import ROOT, serving
from support.programs import require

DEPLOY = ROOT / "deploy"
(GROUP,) = YAML(typ="safe").load(DEPLOY / "alerts.yml")["groups"]
RULES = {rule["alert"]: rule for rule in GROUP["rules"]}


def stage(name, edge_s):
    """Of 100 runs a minute, 96 or 94 are within the target."""
    bucket = f'simcore_stage_seconds_bucket{{stage="{name}",le="%s"}}'
    edges = {edge_s: ("0+96x60", "0+94x60"), 3600: "0+100x60", "+Inf": "0+100x60"}
    return {bucket % edge: values for edge, values in edges.items()}


# An alert's series, by the minute. Of a pair, the first is just well and the second just not.
CASES = [
    ("SimcoreDown", {'up{job="simcore"}': ("1x57 0x2", "1x50 0x10")}),
    ("SimcoreDown", {'up{job="simcore"}': ("1x60", "1x30 stale")}),
    ("SimcoreQueueStalled", {"simcore_dispatcher_idle_seconds": ("1x60", "61x60")}),
    ("SimcoreKillSwitchTripped", {"simcore_kill_switch_tripped": ("0x60", "0x59 1")}),
    ("SimcoreRequestsFail", {
        "simcore_failed_requests_total": ("0+19x60", "0+21x60"),
        'simcore_requests_total{route="/v1/runs"}': "0+1000x60",
        'simcore_requests_total{route="/health/live"}': "0+1000x60",
    }),
    ("SimcoreRequestsFail", {
        "simcore_failed_requests_total": ("0x50 4x10", "0x50 6x10"),
        'simcore_requests_total{route="other"}': "0x50 6x10",
    }),
    ("SimcoreRunsFail", {
        'simcore_run_failures_total{fault="service"}': ("0+1x60", "0+3x60"),
        'simcore_run_failures_total{fault="input"}': "0+50x60",
        'simcore_runs_ended_total{status="failed"}': "0+100x60",
    }),
    ("SimcoreOrchestrationSlow", stage("orchestration", 300)),
    ("SimcorePublishSlow", stage("publish", 120)),
    ("SimcoreRunWaits", {
        "simcore_oldest_waiting_seconds": "901x60",
        'simcore_flag{name="scaleup_enabled"}': ("0x60", "1x60"),
    }),
    ("SimcoreErrorBudgetLow", {"simcore_error_budget_remaining": ("0.3x60", "0.2x60")}),
    ("SimcoreBackupOld", {"simcore_backup_age_seconds": ("90000x60", "94000x60")}),
    ("SimcoreDiskLow", {
        "simcore_disk_free_bytes": ("11x60", "9x60"), "simcore_disk_bytes": "100x60"
    }),
]  # fmt: skip


def run(program, package, *arguments, **options):
    require(program, package)
    done = subprocess.run([program, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_each_alert_fires_past_its_limit_and_not_before(tmp_path):
    assert {alert for alert, _ in CASES} == RULES.keys()
    tests = [
        {
            "input_series": [
                {"series": name, "values": values if isinstance(values, str) else values[fires]}
                for name, values in series.items()
            ],
            "promql_expr_test": [
                {
                    "expr": f'count(ALERTS{{alertname="{alert}",alertstate="firing"}})',
                    "eval_time": "60m",
                    "exp_samples": [{"labels": "{}", "value": 1}] * fires,
                }
            ],
            "interval": "1m",
        }
        for alert, series in CASES
        for fires in (0, 1)
    ]
    folder = shutil.copytree(DEPLOY, tmp_path / "deploy")
    (folder / "tests.yml").write_text(json.dumps({"rule_files": ["alerts.yml"], "tests": tests}))
    (folder / "simcore.key").touch()
    run("promtool", "prometheus", "check", "config", "prometheus.yml", cwd=folder)
    run("promtool", "prometheus", "test", "rules", "tests.yml", cwd=folder)


def test_what_the_alerts_name_is_exposed_and_in_the_runbook(tmp_path):
    with serving.serving(tmp_path) as served:
        served.admin.ok("GET", "/v1/runs")
        text = serving.eventually(
            lambda: (t := served.admin.get("/metrics").text).count("/v1") and t
        )
    samples = [
        sample for family in text_string_to_metric_families(text) for sample in family.samples
    ]
    runbook = (ROOT / "docs" / "operations.md").read_text()
    for alert, rule in RULES.items():
        assert f"`{alert}`" in runbook
        for name, selector in re.findall(r"(simcore_\w+)({.*?})?", rule["expr"]):
            labels = re.findall(r'(\w+)=~?"(.*?)"', selector)
            assert any(
                sample.name == name and all(re.fullmatch(v, sample.labels[k]) for k, v in labels)
                for sample in samples
            ), name + selector
    run("promtool", "prometheus", "check", "metrics", input=text)


def test_systemd_takes_the_units(tmp_path):
    units = [*DEPLOY.glob("*.service"), *DEPLOY.glob("*.timer")]
    for unit in units:
        text = unit.read_text().replace("/opt/simcore/bin", str(Path(sys.executable).parent))
        (tmp_path / unit.name).write_text(text)
    done = run("systemd-analyze", "systemd", "verify", *(tmp_path / unit.name for unit in units))
    assert len(units) == 3
    assert "simcore" not in done.stderr  # an unknown key is only a warning
