"""Small pods and workloads for tests, and the closed forms of the model."""

import math
import sys
from fractions import Fraction
from pathlib import Path

import simcore
from simcore.run.executor import Executor
from simcore.run.simulation import Simulation

ROOT = Path(__file__).parents[2]
POD_8, POD_72, POD_144 = (str(ROOT / "examples" / f"pod-{n}.yaml") for n in (8, 72, 144))

SIMRUN = [sys.executable, "-m", "simcore"]
ENGINES = ("rate", "line")
MODES = ("push", "pull")
US = 1_000_000
L_PS = 1 * US  # the read latency of `pod()`
C_PS = 120_000  # its crossing: two wires of 10 ns and a switch of 100 ns


def pod(
    gpus=8,
    *,
    lanes=4,
    rate=200,
    switches=4,
    hbm=512,
    header=0,
    latency=1.0,
    reduction=False,
    **node,
):
    """An ideal pod: by default 400 GB/s of links to a GPU, and HBM that is faster."""
    return simcore.Pod(
        nodes=1,
        node={"gpu_count": gpus, "gpu_ports": switches, "hbm_bw_gbps": hbm}
        | {"read_latency_us": latency, **node},
        switches=switches,
        switch={"radix": gpus, "per_port_lanes": 4, "lane_rate_gbps": 400, "fwd_delay_ns": 100}
        | {"reduction": reduction},
        link={"lanes": lanes, "lane_rate_gbps": rate, "delay_ns": 10, "header_B": header},
        runtime=None,
        limits="extended",
    )


def workload(*ops, **top):
    return simcore.load_workload({"ops": list(ops), **top})


def send(src, dst, size, **more):
    return {"type": "send", "src": src, "dst": dst, "bytes": size, **more}


def compute(duration_us, **more):
    return {"type": "compute", "duration_us": duration_us, **more}


def collective(kind, size, algorithm="auto", **more):
    sized = {} if kind == "barrier" else {"bytes": size}
    return {"type": kind, "algorithm": algorithm, **sized, **more}


def run(*ops, on=None, repeat=1, **options):
    return simcore.simulate(on or pod(), workload(*ops, repeat=repeat), **options)


def run_in_partitions(on, work, partitions, *, mode="push", engine="rate", seed=0, until_ps=None):
    return Simulation(on, work, "linear", mode, until_ps).run(
        engine, seed, executor=Executor(partitions)
    )


def spans(result, rank, iteration=0):
    """[[start, end], …] of a rank's operations, in picoseconds."""
    return result.timings_ps(rank)[iteration].tolist()


def wire_ps(on):
    """s of the model: one line on one port."""
    return Fraction((256 + on.link.header_B) * 8000) / Fraction(
        on.link.lanes * on.link.lane_rate_gbps
    )


def memory_ps(on, size=256):
    return Fraction(size * 1000) / Fraction(on.node.hbm_bw_gbps)


def stream_ps(on, size):
    return max(math.ceil(math.ceil(size / 256) / on.switches) * wire_ps(on), memory_ps(on, size))


def forwarding_ps(on):
    """The most that store-and-forward may add."""
    return 3 * max(wire_ps(on), memory_ps(on))
