"""Prints how far `line` is from htsim's lossless queues: htsim_agreement.py HTSIM/sim

That folder is of github.com/Broadcom/csg-htsim, after `make libhtsim.a`. Both simulate one rail of
100 GB/s, with lines of 256 B and buffers of 64 KiB. htsim has PAUSE frames in place of credits.
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import simcore

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support import L_PS, send, workload
from support.fabrics import MIB, fabric_pod

GPUS, LEAF, LINE_B, BUFFER_B, LOOP_B, SEEDS = 32, 8, 256, 65536, 48 * 256, 20
WIRE_PS, SWITCH_PS = 10_000, 100_000
# Under credits a stalled input holds its buffer less what is on the wire. PAUSE counts arrivals.
THRESHOLDS = {
    "resumes a line lower": (BUFFER_B - LOOP_B, BUFFER_B - LOOP_B - LINE_B),
    "resumes at half": (BUFFER_B - LOOP_B, (BUFFER_B - LOOP_B) // 2),
}

Sends = list[tuple[int, int, int]]


def incast(draw: random.Random) -> Sends:
    """With victims from half of its senders, and bystanders."""
    order, n = draw.sample(range(GPUS), GPUS), draw.choice([4, 8])
    pairs = [(order[i], order[0]) for i in range(1, n + 1)]
    pairs += [(order[i], order[n + i]) for i in range(1, n // 2 + 1)]
    pairs += [(order[2 * n + i], order[3 * n + i]) for i in range(n)]
    return [(a, b, round(4 * MIB * draw.uniform(0.5, 1.5))) for a, b in pairs]


def all_to_all(draw: random.Random) -> Sends:
    pairs = [(a, (a + ahead) % GPUS) for a in range(GPUS) for ahead in range(1, GPUS)]
    return [(a, b, round(MIB / 8 * draw.uniform(0.5, 1.5))) for a, b in pairs]


def by_line(sends: Sends, uplinks: int) -> np.ndarray:
    tiers = {"topology": "leaf_spine", "gpus_per_leaf": LEAF, "uplinks": uplinks} if uplinks else {}
    pod = fabric_pod(GPUS, {"switches": 1}, **tiers)
    work = workload(*(send(a, b, size, after=[]) for a, b, size in sends), ranks=GPUS)
    flows = simcore.simulate(pod, work, engine="line", flows=True).flows
    end_us = {(flow["source"], flow["target"]): flow["end_us"] for flow in flows}
    return np.array([end_us[a, b] * 1e6 - L_PS for a, b, _ in sends])


def by_htsim(driver: Path, sends: Sends, uplinks: int, thresholds: tuple[int, int]) -> np.ndarray:
    """The links are each GPU's up and down, and then each leaf's up and down to each spine."""
    trunks = GPUS // LEAF * uplinks
    delays_ps = [WIRE_PS + SWITCH_PS] * GPUS + [WIRE_PS] * GPUS + [WIRE_PS + SWITCH_PS] * 2 * trunks
    words = [LINE_B, *thresholds, len(delays_ps)]
    for delay_ps in delays_ps:
        words += [800 * 10**9, delay_ps]
    words.append(len(sends))
    for a, b, size in sorted(sends, key=lambda each: (each[0], (each[1] - each[0]) % GPUS)):
        paths = [[a, GPUS + b]]
        if uplinks and a // LEAF != b // LEAF:
            up, down = 2 * GPUS + a // LEAF * uplinks, 2 * GPUS + trunks + b // LEAF * uplinks
            paths = [[a, up + spine, down + spine, GPUS + b] for spine in range(uplinks)]
        words += [-(-size // LINE_B), len(paths)]
        words += [word for path in paths for word in (len(path), *path)]
    printed = subprocess.check_output([driver], input=" ".join(map(str, words)), text=True)
    order = sorted(sends, key=lambda each: (each[0], (each[1] - each[0]) % GPUS))
    end_ps = dict(zip(order, map(int, printed.split()), strict=True))
    return np.array([end_ps[each] for each in sends])


def main(library: Path, driver: Path) -> None:
    source = Path(__file__).with_name("htsim_driver.cpp")
    command = ["g++", "-O2", "-I", library, source, library / "libhtsim.a", "-o", driver]
    subprocess.run(command, check=True)
    print("| traffic | htsim | transfers | median | P95 | worst | worst whole run |")
    print("|---|---|---|---|---|---|---|")
    victim = [(1, 0, 16 * MIB), (2, 0, 16 * MIB), (3, 0, 16 * MIB), (4, 0, 16 * MIB)]
    for name, make, uplinks, seeds in (
        ("4 → 1 and one victim", lambda _: [*victim, (1, 5, 16 * MIB)], 0, 1),
        ("incasts with victims", incast, 0, SEEDS),
        ("the same, two tiers at 2:1", incast, 4, SEEDS),
        ("uneven all-to-all, two tiers at 2:1", all_to_all, 4, 5),
    ):
        cases = [make(random.Random(seed)) for seed in range(seeds)]
        ours = [by_line(sends, uplinks) for sends in cases]
        for label, thresholds in THRESHOLDS.items():
            theirs = [by_htsim(driver, sends, uplinks, thresholds) for sends in cases]
            errors = 100 * abs(np.concatenate(ours) / np.concatenate(theirs) - 1)
            whole = max(abs(a.max() / b.max() - 1) for a, b in zip(ours, theirs, strict=True))
            figures = *np.percentile(errors, [50, 95, 100]), 100 * whole
            cells = " | ".join(f"{figure:.2f}" for figure in figures)
            print(f"| {name} | {label} | {len(errors):,} | {cells} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder, "driver"))
