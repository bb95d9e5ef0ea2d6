"""Results and sweeps for the tests of `simrun report`, and their pages, each made once."""

import functools
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import msgspec
from click.testing import CliRunner

import simcore
from simcore.analysis.sweep.sweep_json import SweepDocument
from simcore.cli import simrun
from simcore.model.pod import with_fields
from simcore.reports.comparison import comparison_page
from simcore.reports.run import run_page
from simcore.reports.scenario import scenario_page
from simcore.reports.study import study_page
from simcore.reports.sweep import sweep_page
from simcore.scenario.scenario_schema import Saved
from support import POD_8, collective, compute, pod, workload
from support.scenario_files import clique, clique_set, cluster, mpijob, operator, scenario, timeline

HOSTILE = '</script></svg><img src=x onerror=alert(1)>"{{7*7}}$\\x$ =1+1'
UNPRINTABLE = "\x01\u202e模型" + "W" * 5000


def step(name="grads", **top):
    ops = compute(50, name="layer", jitter=0.05), collective("all_reduce", "8MiB", name=name)
    return workload(*ops, **{"name": "step", "repeat": 6, "tokens": 4096} | top)


def hostile_run():
    """With faults, idle GPUs, a permuted mapping and several seeds."""
    faults = [{"gpu": 5, "lanes": 1}, {"rail_down": 1, "from_us": 300, "until_us": 600}]
    on = with_fields(pod(), {"name": HOSTILE, "nodes": 2, "switch.radix": 16, "faults": faults})
    ops = compute(50, jitter=0.05), collective("all_reduce", "8MiB", name=HOSTILE)
    work = workload(*ops, ranks=10, repeat=6, tokens=4096)
    names = tuple(name.replace("compute", UNPRINTABLE) for name in work.names)  # as a trace may
    work = replace(work, name=UNPRINTABLE, names=names)
    return simcore.simulate(on, work, mapping=[15, 3, 5, 0, 1, 9, 8, 2, 12, 7], seeds=2)


def hostile_fabric_run():
    """Two jobs over a user's graph and a network, with flows."""
    links = [{"a": f"gpu{gpu}", "b": (HOSTILE, "right")[gpu // 4]} for gpu in range(8)]
    fabric = {"topology": "graph", "links": [*links, {"a": HOSTILE, "b": "right"}]}
    on = with_fields(pod(), {"name": HOSTILE, "fabric": fabric, "scale_out.pods": 2})
    work = {"ops": [compute(5), collective("all_to_all", "2MiB", name=HOSTILE)], "tokens": 64}
    jobs = [{"name": HOSTILE, "workload": work, "gpus": [0, 1, 4, 5, 8]}]
    jobs.append({"workload": work, "gpus": [2, 3, 6, 7], "start_us": 3})
    return simcore.simulate(on, simcore.load_workload({"jobs": jobs}), flows=True)


def sweep_of(*options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "step.json")
        ops = [compute(50), collective("all_reduce", "8MiB")]
        path.write_text(json.dumps({"name": HOSTILE, "tokens": 4096, "ops": ops}))
        command = ["sweep", POD_8, str(path), "-n", "1", "--json", *options]
        printed = CliRunner().invoke(simrun, command, catch_exceptions=False).stdout
        return msgspec.json.decode(printed, type=SweepDocument)


def lanes_by_rate():
    return sweep_of(
        *("--vary", "mode=push,pull", "--vary", "link.lane_rate_gbps=400,100,200"),
        *("--vary", "link.lanes=1,2,4,8"),
    )


def _comparison():
    runs = [simcore.simulate(pod(lanes=lanes), step(HOSTILE), seeds=3) for lanes in (2, 1, 4)]
    return comparison_page([(HOSTILE, run) for run in runs])


def eventful_scenario():
    """With every kind of span."""
    return scenario(
        cluster(4, 4, 4, 4, 4),
        operator(),
        mpijob("lingers", 1, runs="20m", clean="None"),
        mpijob("a-long-name-" * 4 + "end", 2, runs="2h", restart="OnFailure"),
        mpijob("paused", 1, runs="1h", suspend=True, backoffLimit=0),
        clique_set("serve", clique("worker", 2)),
        timeline(
            {"at": "1h", "fail_worker": "a-long-name-" * 4 + "end"},
            {"at": "2h", "resume": "paused"},
            {"at": "200m", "fail_worker": "paused"},
        ),
    )


def _scenario():
    saved = msgspec.convert(eventful_scenario(), Saved)
    saved.jobs[0].name, saved.cluster.name = HOSTILE, UNPRINTABLE  # as an edited file may have
    return scenario_page(saved)


def _study():
    vary = {"link.lanes": [1, 2, 8], "switches": [2, 4]}
    model = {"model": "llama3-8b", "global_batch": 8, "seq_len": 512, "tp": 8, "effort": 0.01}
    study = {
        "title": HOSTILE,
        "prices": {"gpu": 30_000, "lane": 100},
        "watts": {"gpu": 1000, "lane": 4},
        "pods": ["h100-sxm", {"pod": "ualink-8", "label": HOSTILE, "vary": vary}],
        "jobs": [{"workload": "moe", "label": HOSTILE, "target": "3ms"}, model],
        "rank_by": "price",
    }
    return study_page(simcore.study(study, processes=1).document)


PAGES = {
    "study": _study,
    "scenario": _scenario,
    "run": lambda: run_page(HOSTILE, hostile_run()),
    "fabric": lambda: run_page(HOSTILE, hostile_fabric_run()),
    "comparison": _comparison,
    "sweep": lambda: sweep_page(lanes_by_rate()),
}


@functools.cache
def html_of(kind):
    return PAGES[kind]().html()
