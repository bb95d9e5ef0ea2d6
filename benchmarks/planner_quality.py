"""How good the planner's best is: ./dev python benchmarks/planner_quality.py [small|published]

`small` holds it against every layout of some small jobs, each simulated. `published` holds it
against each tuned layout of steps/training.csv in the measurements. Allow half an hour.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import simcore
from simcore.analysis.planning.plan import make_plan
from simcore.analysis.planning.request import Request
from simcore.analysis.prediction.models import read_models
from simcore.analysis.prediction.predict import Prediction, predict
from simcore.analysis.prediction.table import read_table
from simcore.workloads.llm.options import changed
from simcore.workloads.llm.software import read_profiles

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

STEPS = Path(__file__).parents[2] / "shared" / "data" / "steps"
SEARCHED = ("tp", "pp", "cp", "ep", "etp", "dp", "micro_batch", "interleave", "zero", "recompute")
GRID = {
    "tp": (1, 2, 4, 8),
    "pp": (1, 2, 4, 8),
    "cp": (1, 2),
    "micro_batch": (1, 2, 4),
    "interleave": (1, 2, 4),
    "zero": (0, 1, 3),
    "recompute": ("none", "selective", "full"),
}
SMALL = (
    ("llama3-8b", "h100-sxm", {}, {"global_batch": 16}, {}),
    ("llama3-8b", "a100-sxm", {"scale_out.pods": 2}, {"global_batch": 8, "seq_len": 2048}, {}),
    ("llama3-70b", "b200-sxm", {}, {"global_batch": 8, "seq_len": 4096}, {}),
    (
        "llama3-70b",
        "h100-sxm",
        {"scale_out.pods": 4},
        {"global_batch": 8},
        {"order": ("tp-dp-pp", "tp-pp-dp")},
    ),
    ("llama3-8b", "ualink-8", {"link.lanes": 1}, {"global_batch": 4, "seq_len": 4096}, {}),
    (
        "mixtral-8x7b",
        "b200-sxm",
        {},
        {"global_batch": 8, "seq_len": 2048},
        {"ep": (1, 2, 4, 8), "cp": (1,)},
    ),
)


def small(case: tuple) -> str:
    from support.plans import every_layout

    model, preset, fields, fixed, more = case
    pod = simcore.load_pod(preset, fields)
    every = every_layout(pod, model, GRID | more, gpus=pod.gpu_total, **fixed)
    plan = simcore.plan(pod, model, **fixed)
    over = plan.best["sim_time_us"] / min(every.values()) - 1
    job = f"{model} | {pod.gpu_total} of {preset}"
    return f"| {job} | {len(every):,} | {len(plan.found)} | {over:+.2%} |"


def against(published: Prediction) -> tuple[str, float | None, bool]:
    """The row, the planned time over the published layout's, and whether that fits in HBM."""
    case, row = published.case, published.row
    given = changed(case.times[0][0][1]) | {"global_batch": row.whole("global_batch")}
    given = {key: given[key] for key in given.keys() - {*SEARCHED, "microbatches"}}
    fits = all(warning.code != "HBM_EXCEEDED" for warning in published.warnings)
    try:
        plan = make_plan(case.pod, Request.of(case.model, read_profiles(), given))
    except simcore.NoLayoutError:
        return row.id, None, fits
    return row.id, plan.best["sim_time_us"] / published.times[0].time_us, fits


def main(which: str = "small") -> None:
    with ProcessPoolExecutor() as pool:
        if which == "small":
            print(
                "| model | GPUs | layouts that fit | simulated by `plan` | its best, over theirs |"
            )
            print("|---|---|---|---|---|", *pool.map(small, SMALL), sep="\n")
            return
        rows = [row for row in read_table(STEPS / "training.csv")[0] if row.word("kind") == "tuned"]
        every = predict(rows, read_models(STEPS / "models.json"), read_profiles(), 2)
        found = []
        for entry in pool.map(against, [each for each in every if each.case]):
            found.append(entry)
            print(*entry, file=sys.stderr)
    ratios = [ratio for _, ratio, _ in found if ratio]
    print(
        f"{len(found)} rows; planned ÷ published, P10, median, P90:",
        np.percentile(ratios, (10, 50, 90)),
    )
    for name, ratio, fits in found:
        if not ratio or ratio > 1.0005:
            print(
                name, ratio or "no layout", "" if fits else "(the published one is over HBM here)"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
