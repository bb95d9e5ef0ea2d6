"""Fits the defaults of `scale_out` to the measurements, and prints the tables of docs/accuracy.md.

    ./dev python benchmarks/network_fidelity.py [FOLDER]

FOLDER holds scale-out.csv. The fitted values belong in simcore/model/scale_out.py.
"""

import csv
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from fidelity import ROOT, table

import simcore
from simcore.analysis.calibration.accuracy import LARGE_B, simulated_us
from simcore.analysis.calibration.network_fit import Cluster, fit_network
from simcore.analysis.calibration.points import MeasuredCase, MeasuredPoint
from simcore.model.pod import with_fields
from simcore.model.scale_out import SOFTWARE_BOUNDS

# Where the fit starts, and what it is pulled towards. docs/accuracy.md says whence.
PRIOR = {
    **{"proxy_us": 3.0, "ring_step_us": 2.0, "tree_fill_us": 8.0, "pair_efficiency": 0.5},
    **{"tree_efficiency": 0.92, "p2p_efficiency": 0.9, "link_efficiency": 0.9},
    **{"latency_us": 15.0, "efficiency": 0.9},  # of EFA
}
# Most sources do not state their NICs. These are those of each kind of machine, in Gb/s.
NETWORKS = {
    "xxrjun-h100": ("infiniband", 8, 400),
    "dstack-nebius": ("infiniband", 8, 400),
    "dstack-gcp-a4": ("roce", 8, 400),
    "oci-oke-a100": ("roce", 16, 100),
    "oci-gb300": ("roce", 8, 400),
    "aws-efa-a100": ("efa", 4, 100),
    "aws-p4de": ("efa", 4, 100),
    "aws-p5": ("efa", 32, 100),
    "gcp-a3mega": ("tcp", 8, 200),
}
Errors = list[tuple[MeasuredCase, float]]


def read_clusters(path: Path) -> dict[str, Cluster]:
    """By source and layout. AMD's GPUs have no switch, so no pod describes them."""
    points, pods = defaultdict(list), {}
    for row in csv.DictReader(path.read_text("utf-8").splitlines()):
        if (source := row["source_id"]) not in NETWORKS:
            continue
        fields: dict[str, Any] = dict(
            zip(("transport", "nics", "nic_gbps"), NETWORKS[source], strict=True)
        )
        gpus, count, system = int(row["gpus"]), int(row["nodes"]), row["system"]
        if system == "gb300-nvl72":  # two racks, with GB200's NVLink and with PCIe 6
            count, system, fields["pcie_GBps"] = 2, "gb200-nvl72", 121
        name = f"{source}, {count} × {gpus // count}"
        if name not in pods:
            pods[name] = simcore.load_pod(system, {f"scale_out.{k}": v for k, v in fields.items()})
        case = MeasuredCase(row["collective"], gpus, row["algo"], int(row["size_bytes"]), count)
        points[name].append(MeasuredPoint(case, float(row["time_us"])))
    return {name: Cluster(pod, points[name]) for name, pod in pods.items()}


def errors_of(cluster: Cluster, values: Mapping[str, float]) -> Errors:
    """The engine's, signed and in per cent."""
    pod, points = cluster
    names = values if pod.scale_out.transport == "efa" else values.keys() & SOFTWARE_BOUNDS
    times = simulated_us(with_fields(pod, {f"scale_out.{n}": values[n] for n in names}), points)
    return [(p.case, 100 * (time / p.time_us - 1)) for p, time in zip(points, times, strict=True)]


def cells(errors: Errors, keep: Callable[[MeasuredCase], bool] = lambda _: True) -> list[str]:
    """From 64 MiB, and below."""
    parts = (
        [abs(off) for case, off in errors if keep(case) and (case.size_bytes >= LARGE_B) == large]
        for large in (True, False)
    )
    return [
        "{:.1f} / {:.0f} ({})".format(*np.percentile(part, [50, 90]), len(part)) if part else "none"
        for part in parts
    ]


def main() -> None:
    folder = Path(sys.argv[1]) if sys.argv[1:] else ROOT.parent / "shared" / "data" / "hardware"
    clusters = read_clusters(folder / "scale-out.csv")
    best = fit_network([*clusters.values()], PRIOR, "efa")
    notes = dict.fromkeys(best.at_bounds, " (bound)") | dict.fromkeys(best.undetermined, " (open)")
    rows = [(f"`{n}`", f"{PRIOR[n]:g}", f"{v:g}{notes.get(n, '')}") for n, v in best.values.items()]
    print(table(["parameter", "prior", "fitted"], rows), end="\n\n")

    fitted, unseen = {}, {}
    for name, cluster in clusters.items():
        others = [other for other in clusters.values() if other is not cluster]
        fitted[name] = errors_of(cluster, {})
        unseen[name] = errors_of(cluster, fit_network(others, PRIOR, "efa").values)
    rows = [(name, *cells(fitted[name]), *cells(unseen[name])) for name in clusters]
    pooled = [[error for part in each.values() for error in part] for each in (fitted, unseen)]
    for name, keep in {
        "**collectives**": lambda case: case.collective != "sendrecv",
        "**with `sendrecv`**": lambda _: True,
    }.items():
        rows.append((name, *cells(pooled[0], keep), *cells(pooled[1], keep)))
    sizes = ["from 64 MiB", "below"]
    print(table(["source, pods × GPUs", *sizes, *(f"left out: {size}" for size in sizes)], rows))


if __name__ == "__main__":
    main()
