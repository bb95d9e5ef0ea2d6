"""simcore beside ASTRA-sim's analytical back ends: `pytest benchmarks --astra-sim=PATH`.

Both simulate 144 GPUs on one switch, at 400 GB/s and 60 ns a link, and run as whole commands, in
turn, for their CPU time. ASTRA-sim reads one Chakra file a rank, and sends each collective as one
chunk, its fastest setting. simcore reads its own workload file, and then the same Chakra files.
"""

import json
import re
from pathlib import Path

import pytest

import simcore
from support import SIMRUN, US, collective, compute
from support.chakra_files import collective as collective_node
from support.chakra_files import node, write_trace

from .measure import side_by_side, timed_command

GPUS, SIZE, GB_S, LINK_NS, COMPUTE_US = 144, 64 * 2**20, 400, 60, 200

RING, ALL_TO_ALL = collective("all_reduce", SIZE, "ring"), collective("all_to_all", SIZE, "direct")
WORK = {
    "ring": {"ops": [RING]},
    "all-to-all": {"ops": [ALL_TO_ALL]},
    "loop": {"ops": [compute(COMPUTE_US), RING], "repeat": 50},
    "loop with jitter": {"ops": [compute(COMPUTE_US, jitter=0.02), RING], "repeat": 50},
}
# ASTRA-sim's time over simcore's: its congestion-aware back end, against push.
TARGETS = {"ring": 0.45, "all-to-all": 0.65, "loop": 15, "loop with jitter": 45}

# Wire time, and one crossing of the switch for each step.
SHARE_US, CROSSING_US = SIZE / GPUS / GB_S / 1e3, 2 * LINK_NS / 1e3
RING_US = 2 * (GPUS - 1) * (SHARE_US + CROSSING_US)
IDEAL_US = {"ring": RING_US, "all-to-all": (GPUS - 1) * SHARE_US + CROSSING_US}


@pytest.fixture
def back_ends(request, tmp_path, monkeypatch):
    """The binary given, and the congestion-unaware one if it is beside it. Moves to `tmp_path`."""
    given = request.config.getoption("--astra-sim")
    if given is None:
        pytest.skip(
            "needs --astra-sim=PATH, the path of AstraSim_Analytical_Congestion_Aware: build it "
            "from github.com/astra-sim/astra-sim as its documentation says, in release mode"
        )
    aware = given.expanduser().resolve(strict=True)
    unaware = aware.with_name("AstraSim_Analytical_Congestion_Unaware")
    assert aware != unaware, "--astra-sim takes the congestion-aware binary"
    monkeypatch.chdir(tmp_path)  # ASTRA-sim leaves its logs in the working directory
    return {"aware": aware} | ({"unaware": unaware} if unaware.exists() else {})


def write_json(name, content):
    Path(name).write_text(json.dumps(content))
    return name


def write_inputs(work, link_ns=LINK_NS):
    """simcore's pod and workload, and the same work as a trace, with the jitter simcore draws."""
    pod = {
        "nodes": 1,
        "node": {"gpu_count": GPUS, "gpu_ports": 1, "hbm_bw_gbps": 10**6, "read_latency_us": 1e-6},
        "switches": 1,
        "switch": {"radix": GPUS, "per_port_lanes": 8, "lane_rate_gbps": GB_S, "fwd_delay_ns": 0},
        "link": {"lanes": 8, "lane_rate_gbps": GB_S, "delay_ns": link_ns},
        "runtime": None,
        "limits": "extended",
    }
    result = simcore.simulate(
        simcore.load_pod(write_json("pod.json", pod)),
        simcore.load_workload(write_json("workload.json", work)),
    )

    def nodes(rank):
        ops = work["ops"] * work.get("repeat", 1)
        spans = result.timings_ps(rank).reshape(-1, 2).tolist()
        for i, (op, (start, end)) in enumerate(zip(ops, spans, strict=True)):
            common = {"after": [i - 1][:i], "is_cpu_op": False}
            if op["type"] == "compute":
                yield node(i, us=round((end - start) / US), **common)  # Chakra has whole µs
            else:
                yield collective_node(i, op["type"], op["bytes"], **common)

    write_trace(Path("chakra"), map(nodes, range(GPUS)))
    return result.transfers


def simrun(mode, source="workload.json"):
    """A trace names no algorithm, and for an all-reduce `auto` would take `direct`."""
    ring = ["--algorithm=ring"] * ("all_reduce" in Path("workload.json").read_text())
    return [*SIMRUN, "run", "pod.json", source, "--mode", mode, "--json", *ring]


def astra_sim(binary, *, ideal=False):
    """By default with the delays of its H100 system. Its GB/s of a link is 2³⁰ B/s."""
    network = {
        "topology": ["Switch"],
        "npus_count": [GPUS],
        "bandwidth": [GB_S * 1e9 / 2**30 if ideal else GB_S],
        "latency": [LINK_NS],
    }
    system = {
        "preferred-dataset-splits": 1,
        "active-chunks-per-dimension": 1,
        "endpoint-delay": 1 if ideal else 10,
        "local-mem-bw": 10**9 if ideal else 3350,
        "scheduling-policy": "LIFO",
        "collective-optimization": "localBWAware",
        "all-to-all-implementation": ["direct"],
    }
    for kind in ("all-reduce", "all-gather", "reduce-scatter"):
        system[f"{kind}-implementation"] = ["ring"]
    memory = {"memory-type": "NO_MEMORY_EXPANSION"}
    files = {"network": network, "system": system, "remote-memory": memory}
    options = [f"--{k}-configuration={write_json(f'{k}.json', v)}" for k, v in files.items()]
    return [binary, "--workload-configuration=chakra/trace", *options]


def astra_sim_us(stdout):
    ends_ns = re.findall(r"sys\[\d+\] finished, (\d+) cycles", stdout)
    assert len(ends_ns) == GPUS
    return max(map(int, ends_ns)) / 1e3


@pytest.mark.parametrize("name", WORK)
def test_speed(back_ends, figure, name):
    work = WORK[name]
    transfers = write_inputs(work)
    theirs = {f"ASTRA-sim, {kind}": astra_sim(binary) for kind, binary in back_ends.items()}
    ours = {
        "simcore, push": simrun("push"),
        "simcore, pull": simrun("pull"),
        "simcore, push, Chakra files": simrun("push", "chakra/trace"),
    }
    runs = side_by_side(theirs | ours, rounds=5 if "repeat" in work else 21)

    for who, (seconds, peak, stdout) in runs.items():
        if who in ours:
            summary = json.loads(stdout)
            assert summary["transfers"] == transfers
            used = {algorithm for op in summary["ops"] for algorithm in op["algorithms"]}
            assert used == {work["ops"][-1]["algorithm"]}
            simulated_us = summary["sim_time_us"]
        else:
            simulated_us = astra_sim_us(stdout)
        # The aware back end pays wire time twice in a ring; the unaware one shares no link.
        if (name, who) != ("all-to-all", "ASTRA-sim, unaware"):
            assert 0.9 < simulated_us / IDEAL_US.get(name, 50 * (COMPUTE_US + RING_US)) < 2
        measured = f"{seconds:.3f} s, {peak / 1e6:.0f} MB"
        target = "under 150 MB; " * (who in ours)
        figure(f"{name}: {who}", measured, f"{target}simulates {simulated_us:,.1f} µs")

    for who in ours:
        ratios = " / ".join(f"{runs[peer].seconds / runs[who].seconds:.2f}" for peer in theirs)
        what = f"  {' / '.join(back_ends)} ÷ {who}"
        figure(what, f"{ratios} ×", f"{TARGETS[name]} × or more" * (who == "simcore, push"))


@pytest.mark.parametrize(("name", "kind"), [("ring", "unaware"), ("all-to-all", "aware")])
def test_simulated_times_agree(back_ends, figure, name, kind):
    """Each back end where its model is exact.

    A step of ASTRA-sim crosses the switch once. One of simcore crosses twice in pull (request and
    data) and three times in push, so pull on links of half the delay has the same latency.
    """
    if kind not in back_ends:
        pytest.skip("needs AstraSim_Analytical_Congestion_Unaware beside the binary given")
    write_inputs(WORK[name], LINK_NS / 2)
    ours = json.loads(timed_command(simrun("pull")).stdout)["sim_time_us"]
    theirs = astra_sim_us(timed_command(astra_sim(back_ends[kind], ideal=True)).stdout)
    what = f"{name}: simulated by simcore / ASTRA-sim, {kind}"
    figure(what, f"{ours:.1f} / {theirs:.1f} µs", f"ideal {IDEAL_US[name]:.1f} µs")
    assert ours == pytest.approx(theirs, rel=0.01)
