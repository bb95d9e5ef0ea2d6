"""What was run, and how to run it again."""

import json
import shlex

from simcore.reports.page import Section, Table
from simcore.reports.words import short, time
from simcore.results.result import Result
from simcore.units import counted

_LONGEST_POD = 20_000


def section(runs: dict[str, tuple[str, Result]]) -> Section:
    """By label, the name of a result's file and the result. A lone run has an empty label."""
    tables, listings = [], {}
    for label, (name, run) in runs.items():
        caption = f"{label}: {short(name)}" if label else short(name)
        tables.append(Table(caption, (), _facts(name, run)))
        pod = json.dumps(run.pod.to_dict(defaults=False), indent=2, ensure_ascii=False)
        if len(pod) <= _LONGEST_POD:
            listings[f"The pod file of {label}" if label else "The pod file"] = pod
    return Section(
        "Reproduce",
        "A result file holds all that is needed to run it again",
        "The digest covers the start and end of every operation on every rank. A replay checks it.",
        tables=tables,
        listings=listings,
    )


def _facts(name: str, run: Result) -> list[tuple[str, str]]:
    gpus = list(run.mapping)
    mapping = "linear"
    if gpus != list(range(len(gpus))):
        mapping = "GPUs " + ", ".join(map(str, gpus[:12]))
        if len(gpus) > 12:
            mapping += ", …"
    settings = f"{run.mode}, {run.engine} engine, model version {run.model_version}, "
    settings += f"seed {run.seed}"
    if len(run.seeds) > 1:
        settings += f" to {run.seeds[-1].seed}"
    if run.until_ps:
        settings += f", until {time(run.sim_time_us)}"
    path = f"./{name}" if name.startswith("-") else name
    ranks = counted(run.workload.ranks, "rank")
    return [
        ("Command", f"simrun replay {shlex.quote(path)}"),
        ("Workload", f"{short(run.workload.name)}, {ranks}; mapping: {mapping}"),
        ("Settings", settings),
        ("Digest", run.digest),
        ("Real time", ", ".join(f"{stage} {took:.2f} s" for stage, took in run.wall_s.items())),
    ]
