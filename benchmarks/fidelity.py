"""Fits the presets to the measurements, and rewrites all that follows from the fit.

    ./dev python benchmarks/fidelity.py [FOLDER]

That is each preset's `runtime` and `calibration`, the curves, and the tables of docs/accuracy.md.
FOLDER holds collectives.csv and logs/. `git diff` then shows whether anything moved.
"""

import csv
import re
import sys
from collections import defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np

import simcore
from simcore.analysis.calibration.accuracy import LARGE_B, Errors, simulated_us
from simcore.analysis.calibration.calibrate import calibrate, predicted_us
from simcore.analysis.calibration.pod_text import fitted_text
from simcore.analysis.calibration.points import gather
from simcore.model.pod import with_fields
from simcore.model.runtime import BOUNDS
from simcore.presets import pod_path
from simcore.reports.calibration_plot import plot
from simcore.units import format_size

ROOT = Path(__file__).parent.parent
SYSTEMS = ("a100-sxm", "h100-sxm", "b200-sxm", "gb200-nvl72")
HEIRS = {"h100-sxm": ["h200-sxm"]}
RACK = "gb200-nvl72"
# Collectives that collectives.csv lacks. Below these sizes the logs time their launching thread.
UNFITTED = (("a100-sxm", "a100-8gpu-broadcast.log", "broadcast", 2**24),)
COLUMNS = ["points", "median", "P90", "worst", "P90 from 64 MiB"]


def cells(errors):
    figures = errors.median, errors.p90, errors.worst, errors.p90_large
    return [errors.count, *(f"{figure:.1f}" for figure in figures)]


def table(header, rows):
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def fit_presets(data):
    fits = {}
    for system in SYSTEMS:
        pod = simcore.load_pod(system)
        points, _ = gather(pod, [data])
        fits[system] = fit = calibrate(pod, points, data=data.name, fresh=True)
        for name in (system, *HEIRS.get(system, ())):
            facts = pod_path(name).read_text("utf-8").partition("\n\n")[0].rstrip()
            note = f"# From `simrun calibrate {system} {data.name} --fresh`; see docs/accuracy.md."
            pod_path(name).write_text(f"{facts}\n\n{note}\n{fitted_text(fit)}", "utf-8")
        (ROOT / "docs" / "accuracy" / f"{system}.png").write_bytes(plot(fit, "png"))
    return fits


def fitted_rows(fits):
    for system, fit in fits.items():
        yield [f"**`{system}`**", "all", *(f"**{cell}**" for cell in cells(fit.errors()["after"]))]
        for name, errors in fit.errors_by_collective().items():
            yield ["", name, *cells(errors)]


def unseen_rows(fits, folder):
    for system, fit in fits.items():
        yield [f"`{system}`", "every other size", *cells(fit.errors()["held_out"])]
    rack = fits[RACK]
    for gpus in sorted({point.case.gpus for point in rack.points}):
        times = predicted_us(rack.pod, rack.points, rack.start, lambda c, n=gpus: c.gpus == n)
        points = [point for point in rack.points if point in times]
        errors = Errors.of(points, [times[point] for point in points])
        yield [f"`{RACK}`", f"all on {gpus} GPUs", *cells(errors)]
    points = [point for point in rack.points if point.case.gpus == 4]
    errors = Errors.of(points, simulated_us(fits["b200-sxm"].pod, points))
    yield ["`b200-sxm`", "4 GPUs, as measured on a GB200 tray", *cells(errors)]
    for system, log, collective, smallest in UNFITTED:
        pod = fits[system].pod
        points, _ = gather(pod, [folder / "logs" / log])
        points = [p for p in points if p.case.collective == collective]
        points = [p for p in points if p.case.size_bytes >= smallest]
        label = collective + f" from {format_size(smallest)}" * bool(smallest)
        yield [f"`{system}`", label, *cells(Errors.of(points, simulated_us(pod, points)))]


def uncalibrated_rows(fits):
    """Each system's hardware with the runtime that a pod has by default, and with none."""
    points = {name: [p for p in fit.points if p.case.gpus == 8] for name, fit in fits.items()}
    for label, runtime in (("typical", {}), ("`null`", None)):
        times = [
            time
            for name, fit in fits.items()
            for time in simulated_us(with_fields(fit.pod, {"runtime": runtime}), points[name])
        ]
        yield [label, *cells(Errors.of([p for each in points.values() for p in each], times))]


def noise_rows(data):
    """Over all pairs of measurements of one point, by whether they name the same NCCL."""
    repeats, pairs = defaultdict(list), defaultdict(list)
    with data.open() as file:
        for row in csv.DictReader(file):
            repeats[row["system"], row["gpus"], row["collective"], row["size_bytes"]].append(row)
    for (system, _, _, size), rows in repeats.items():
        for a, b in combinations(rows, 2):
            same = a["nccl_version"] == b["nccl_version"] != "unknown"
            one, other = float(a["time_us"]), float(b["time_us"])
            pairs[system, same].append((int(size), 200 * abs(one - other) / (one + other)))
    for system in SYSTEMS:
        for same in (True, False):
            if pairs[system, same]:
                size, gap = np.array(pairs[system, same]).T
                figures = np.percentile(gap, [50, 90, 100])
                errors = Errors(len(gap), *figures, np.percentile(gap[size >= LARGE_B], 90))
                yield [f"`{system}`", "the same" if same else "another", *cells(errors)]


def parameter_rows(fits):
    for name in BOUNDS:
        typical = getattr(simcore.Runtime(), name)
        values = (
            "–"
            if name in each.fit.undetermined
            else "≈" * (name in each.fit.bounded)
            + f"{getattr(each.fit.runtime, name):g}"
            + " (bound)" * (name in each.fit.at_bounds)
            for each in fits.values()
        )
        yield [f"`{name}`", f"{typical:g}", *values]


def main():
    folder = Path(sys.argv[1]) if sys.argv[1:] else ROOT.parent / "shared" / "data" / "hardware"
    if not (data := folder / "collectives.csv").is_file():
        sys.exit(f"{data} is missing. docs/accuracy.md says where its figures were published.")
    fits = fit_presets(data)
    page = ROOT / "docs" / "accuracy.md"
    text = page.read_text("utf-8")
    for header, rows in (
        (["preset", "collective", *COLUMNS], fitted_rows(fits)),
        (["preset", "left out of the fit", *COLUMNS], unseen_rows(fits, folder)),
        (["runtime", *COLUMNS], uncalibrated_rows(fits)),
        (["system", "NCCL version", "pairs", *COLUMNS[1:]], noise_rows(data)),
        (["parameter", "typical", *SYSTEMS], parameter_rows(fits)),
    ):
        start = re.escape(f"| {header[0]} | {header[1]} |")
        text, found = re.subn(rf"(?m)^{start}.*(\n\|.*)*", table(header, rows), text)
        assert found == 1, header
    page.write_text(text, "utf-8")


if __name__ == "__main__":
    main()
