"""Fits the runtime's values for kernels that bypass NCCL, and holds sends to their measurements.

    ./dev python benchmarks/own_kernels.py [FOLDER]

It rewrites the presets' `direct_*` and `dispatch_*` values, and their tables in docs/accuracy.md.
FOLDER holds hardware/ and steps/kernels/. The fit is of closed forms; the errors are the engine's.
"""

import csv
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

import simcore
from simcore.analysis.bandwidth import time_collective
from simcore.compile.dispatch import Dispatchers
from simcore.compile.hardware import Hardware
from simcore.compile.network import Network
from simcore.compile.software import Floats, Software
from simcore.model.operations import Algorithm, OpType
from simcore.model.pod import Pod, with_fields
from simcore.model.runtime import ALL_BOUNDS, BOUNDS
from simcore.presets import pod_names, pod_path

ROOT = Path(__file__).parent.parent
NAMES = [name for name in ALL_BOUNDS if name not in BOUNDS]
DIRECT = [name for name in NAMES if name.startswith("direct_")]
DISPATCH = [name for name in NAMES if name not in DIRECT]
NIC = [name for name in DISPATCH if "_nic_" in name]
# Each fit: whose rows, and the presets on the same links that take its values too.
DIRECT_FITS = {"a100-sxm": [], "h100-sxm": ["h200-sxm"], "b200-sxm": ["b300-sxm"]}
DIRECT_FITS["gb200-nvl72"] = ["gb300-nvl72"]
DISPATCH_FITS = {"h100-sxm": ["h200-sxm"], "gb200-nvl72": ["b200-sxm", "b300-sxm", "gb300-nvl72"]}
TOKEN_BYTES = {"bf16": 2, "fp8": 1 + 4 / 128, "nvfp4": 1 / 2 + 1 / 16}  # a number, with its scales
WAYS = ("dispatch_ll", "dispatch")
Values = dict[str, float]


class Case(NamedTuple):
    """A curve over sizes."""

    system: str
    gpus: int
    algorithm: str = "direct"
    choices: int = 0
    way: int = 0  # an index into WAYS


class Point(NamedTuple):
    case: Case
    size: int
    time_us: float
    part: Hashable  # left out together
    fitted: bool = True


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def all_reduces(folder: Path) -> Iterator[Point]:
    for row in rows_of(folder / "steps" / "kernels" / "custom-all-reduce.csv"):
        case = Case(row["system"], int(row["gpus"]))
        yield Point(case, int(row["size_bytes"]), float(row["time_us"]), case.gpus)


def dispatches(folder: Path) -> Iterator[Point]:
    for row in rows_of(folder / "hardware" / "expert-dispatch.csv"):
        kernel, gpus, choices = row["kernel"], int(row["gpus"]), int(row["top_k"])
        dtype = "bf16" if row["operation"] == "combine" else row["dtype"] or "fp8"
        tokens_B = int(row["tokens"]) * int(row["hidden"]) * TOKEN_BYTES[dtype]
        copies = choices
        if kernel.startswith("trtllm"):  # its benchmark spreads a token over all the GPUs it can
            copies, choices = min(choices, gpus), 1
        if row["time_us"]:
            time_us = float(row["time_us"]) + float(row["notify_us"] or 0)
        else:  # DeepEP's bandwidth counts a token once for each node or, in one node, each GPU
            ends = int(row["nodes"]) if row["nodes"] != "1" else gpus
            reached = ends * (1 - (1 - 1 / ends) ** choices)
            time_us = tokens_B * reached / float(row["bandwidth_GBps"]) / 1e3
        way = int(kernel in ("deepep_normal", "trtllm_one_sided"))
        few_cores = row["sms"] == "8" or (kernel, row["system"]) == ("deepep_normal", "gb200-nvl72")
        case = Case(row["system"], gpus, row["operation"], choices, way)
        part = gpus, row["hidden"]
        yield Point(case, round(tokens_B * copies), time_us, part, not few_cores)


@cache
def pod_for(system: str, gpus: int) -> Pod:
    """An H800 is an H100 with 8 of its NVLinks."""
    h800 = {"switches": 8, "node.gpu_ports": 8}
    pod = simcore.load_pod("h100-sxm", h800) if system == "h800" else simcore.load_pod(system)
    return with_fields(pod, {"scale_out.pods": -(-gpus // pod.gpu_total)})


def estimate_us(case: Case, sizes: Floats, values: Values) -> Floats:
    pod = pod_for(case.system, case.gpus)
    hardware, network = Hardware.of(pod), Network.of(pod)
    software = Software(hardware, dict(pod.runtime) | values, pull=False)
    if case.algorithm == "direct":
        methods = software.methods(OpType.ALL_REDUCE, case.gpus, Algorithm.DIRECT)
        return np.min([software.estimate_ps(m, sizes, smooth=True) for m in methods], axis=0) / 1e6
    dispatchers = Dispatchers(hardware, software, network, pull=False)
    domains = network.domain[: case.gpus] if network else np.zeros(case.gpus, np.int64)
    ways = dispatchers.ways(Algorithm[case.algorithm.upper()], domains, case.choices)
    return dispatchers.estimate_ps(ways[case.way], domains, sizes) / 1e6


def simulated_us(point: Point, values: Values) -> float:
    """A dispatcher is kept to the way that was measured by making the other as slow as can be."""
    case = point.case
    op = {"type": "all_reduce", "algorithm": case.algorithm, "bytes": point.size}
    if case.choices:
        op |= {"type": "all_to_all", "experts_per_token": case.choices}
        slowed = f"{WAYS[1 - case.way]}_launch_us", f"{WAYS[1 - case.way]}_efficiency"
        values = values | {slowed[0]: ALL_BOUNDS[slowed[0]].high}
        values[slowed[1]] = ALL_BOUNDS[slowed[1]].low
    return _run_us(case, tuple(op.items()), tuple(values.items()))


@cache
def _run_us(case: Case, op: tuple, values: tuple) -> float:
    work = simcore.load_workload({"ranks": case.gpus, "ops": [dict(op)]})
    pod = _pod_with(case.system, case.gpus, values)
    return simcore.simulate(pod, work, mapping="linear").sim_time_us


@cache
def _pod_with(system: str, gpus: int, values: tuple) -> Pod:
    return with_fields(pod_for(system, gpus), {f"runtime.{name}": value for name, value in values})


def typical(names: Iterable[str]) -> Values:
    return {name: getattr(simcore.Runtime(), name) for name in names}


def fit(points: list[Point], names: list[str]) -> Values:
    """Log times under a Cauchy loss. What the points leave open stays at its typical value."""
    curves = defaultdict(list)
    for point in points:
        curves[point.case].append((point.size, point.time_us))
    start = np.array(list(typical(names).values()))

    def residuals(guess: Floats) -> Floats:
        values = dict(zip(names, guess, strict=True))
        errors = [
            np.log(estimate_us(case, sizes, values) / times_us)
            for case, (sizes, times_us) in ((c, np.array(rows).T) for c, rows in curves.items())
        ]
        return np.concatenate([*errors, 0.02 * (guess / start - 1)])

    bounds = np.array([ALL_BOUNDS[name] for name in names]).T
    best = least_squares(
        residuals, start, bounds=bounds, x_scale=start, loss="cauchy", f_scale=0.1, ftol=1e-5
    ).x
    return {name: float(f"{round(value, 3):.3g}") for name, value in zip(names, best, strict=True)}


def errors(points: list[Point], values_for: Callable[[Point], Values]) -> list[float]:
    return [100 * abs(simulated_us(p, values_for(p)) / p.time_us - 1) for p in points]


def cells(found: list[float]) -> str:
    return "{:.1f} / {:.1f}".format(*np.percentile(found, [50, 90]))


def study(
    points: list[Point], fits: dict[str, list[str]], names: list[str], presets: dict[str, Values]
) -> Iterator[list[object]]:
    """Adds the fitted values to `presets`, and gives a table's rows."""
    pooled: list[list[float]] = [[], [], []]
    for system, heirs in fits.items():
        own = [p for p in points if p.case.system == system and p.fitted]
        crosses = any(pod_for(system, p.case.gpus).pod_total > 1 for p in own)
        free = [name for name in names if crosses or name not in NIC]
        values = fit(own, free)
        for name in (system, *heirs):
            presets[name] |= values
        without = {
            part: fit([p for p in own if p.part != part], free) for part in {p.part for p in own}
        }
        found = [
            errors(own, lambda _, values=values: values),
            errors(own, lambda point, without=without: without[point.part]),
            errors(own, lambda _: typical(names)),
        ]
        pooled = [a + b for a, b in zip(pooled, found, strict=True)]
        yield [f"`{system}`", len(own), *map(cells, found)]
    yield ["**all of those**", len(pooled[0]), *(f"**{cells(found)}**" for found in pooled)]
    unseen = defaultdict(list)
    for point in points:
        if not point.fitted or point.case.system not in fits:
            unseen[f"`{point.case.system}`" if point.fitted else "bound by cores"].append(point)
    for label, rows in unseen.items():
        found = errors(rows, lambda p: presets[p.case.system.replace("h800", "h100-sxm")])
        yield [label, len(rows), "", cells(found), cells(errors(rows, lambda _: typical(names)))]


def send_errors(folder: Path) -> dict[str, list[float]]:
    found = defaultdict(list)
    for name in ("point-to-point.csv", "scale-out.csv"):
        for row in rows_of(folder / "hardware" / name):
            test, gpus, nodes = row.get("test") or row["collective"], row["gpus"], row["nodes"]
            if not test.startswith("send"):
                continue
            size, per_node = int(row["size_bytes"]), int(gpus) // int(nodes)
            fields = {"scale_out.pods": int(nodes), "node.gpu_count": per_node}
            pod = simcore.load_pod(row["system"], fields | {"scale_out.nics": per_node})
            if test == "send_recv":
                work = {"ops": [{"type": "send", "src": 0, "dst": 1, "bytes": size}]}
                result = simcore.simulate(pod, simcore.load_workload(work), mapping="linear")
            else:
                result = time_collective(pod, "sendrecv", size, int(gpus))
            label = "one send" if test == "send_recv" else "a ring of sends"
            label += ", in a node" if nodes == "1" else f", over {nodes} nodes"
            found[label].append(100 * abs(result.sim_time_us / float(row["time_us"]) - 1))
    return found


def write_preset(name: str, values: Values) -> None:
    text = re.sub(rf"(?m)^  ({'|'.join(NAMES)}):.*\n", "", pod_path(name).read_text("utf-8"))
    lines = "".join(f"  {key}: {values[key]}\n" for key in NAMES if key in values)
    pod_path(name).write_text(text.replace("\ncalibration:", f"\n{lines}calibration:"), "utf-8")


def main() -> None:
    folder = Path(sys.argv[1]) if sys.argv[1:] else ROOT.parent / "shared" / "data"
    if not (folder / "hardware" / "expert-dispatch.csv").is_file():
        sys.exit(
            f"{folder} lacks the measurements. docs/accuracy.md says where they were published."
        )
    presets: dict[str, Values] = defaultdict(dict)
    tables = {
        "`direct` on": list(study(list(all_reduces(folder)), DIRECT_FITS, DIRECT, presets)),
        "dispatchers on": list(study(list(dispatches(folder)), DISPATCH_FITS, DISPATCH, presets)),
        "sends": [[key, len(found), cells(found)] for key, found in send_errors(folder).items()],
        "kernels' parameter": [
            [f"`{name}`", usual, *(presets[system].get(name, "–") for system in DIRECT_FITS)]
            for name, usual in typical(NAMES).items()
        ],
    }
    for name, values in presets.items():
        if name in pod_names():
            write_preset(name, values)
    page = ROOT / "docs" / "accuracy.md"
    text = page.read_text("utf-8")
    for header, rows in tables.items():
        lines = "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows)
        text, found = re.subn(rf"(?m)^(\| {header} \|.*\n.*\n)(\|.*\n)*", rf"\1{lines}", text)
        assert found == 1, header
    page.write_text(text, "utf-8")


if __name__ == "__main__":
    main()
