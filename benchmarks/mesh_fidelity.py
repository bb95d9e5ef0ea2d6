"""Holds `mi300x` to every row of mesh.csv, and fits its `direct_*`: mesh_fidelity.py [FILE]

The rest of its runtime is from `simrun calibrate mi300x mesh.csv --fresh`. The rows of `two_shot`
are QuickReduce's own kernel, which is what an all-reduce by `direct` stands for.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

import simcore
from simcore.analysis.bandwidth import time_collective
from simcore.model.pod import Pod, with_fields

USUAL = Path(__file__).parents[2] / "shared" / "data" / "hardware" / "mesh.csv"
Row = dict[str, str]


def errors(pod: Pod, rows: list[Row]) -> np.ndarray:
    def simulated_us(row: Row) -> float:
        algorithm = "auto" if row["algo"] == "auto" else "direct"
        size, gpus = int(row["size_bytes"]), int(row["gpus"])
        return time_collective(pod, row["collective"], size, gpus, algorithm).sim_time_us

    return np.array([simulated_us(row) / float(row["time_us"]) - 1 for row in rows])


def main(path: Path = USUAL) -> None:
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    pod, own = simcore.load_pod("mi300x"), [row for row in rows if row["algo"] != "auto"]
    names = "runtime.direct_step_us", "runtime.direct_efficiency"
    fit = least_squares(
        lambda x: np.log1p(
            errors(with_fields(pod, dict(zip(names, x.tolist(), strict=True))), own)
        ),
        [3.5, 0.65],
        bounds=([0, 0.05], [20, 1]),
        diff_step=0.01,
        loss="cauchy",
        f_scale=0.1,
    )
    print(*(f"{name}: {value:.3g}" for name, value in zip(names, fit.x, strict=True)), sep="\n")
    print("\n| rows | count | median | P90 | worst |\n|---|---|---|---|---|")
    for label, chosen in {
        "all": rows,
        "RCCL, 8 GPUs": [row for row in rows if (row["algo"], row["gpus"]) == ("auto", "8")],
        "RCCL, 2 GPUs": [row for row in rows if (row["algo"], row["gpus"]) == ("auto", "2")],
        "QuickReduce": own,
    }.items():
        figures = np.percentile(100 * abs(errors(pod, chosen)), [50, 90, 100])
        print(f"| {label} | {len(chosen)} | {' | '.join(f'{each:.1f}' for each in figures)} |")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
