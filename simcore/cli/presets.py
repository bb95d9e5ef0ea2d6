from typing import Any

import click

from simcore.cli import options
from simcore.cli.terminal import print_facts, print_json, print_table, say


@click.command()
@click.argument("name", required=False)
@options.reporting
def presets(name: str | None, as_json: bool) -> None:
    """List the bundled pods and their error against hardware, or print the file of one.

    A preset's name works wherever a command takes POD.
    """
    from simcore import presets as bundled
    from simcore.model.pod import read_pod

    if name is not None:
        path = bundled.pod_path(name)
        if as_json:
            print_json(read_pod(path).to_dict(nulls=False))
        else:
            say(path.read_text("utf-8").rstrip())
        return
    rows = list(map(_summary, bundled.pod_names()))
    others = {"workloads": bundled.workload_names(), "models": bundled.model_names()}
    if as_json:
        print_json({"presets": rows, **others})
        return
    print_table(
        ["preset", "what it is", "GB/s", "error against hardware: median, P90"],
        [(r["name"], r["description"], f"{r['gpu_GBps']:g}", _error(r)) for r in rows],
        text_columns=2,
    )
    say()
    print_facts({f"Bundled {kind}": ", ".join(names) for kind, names in others.items()})


def _summary(name: str) -> dict[str, Any]:
    from simcore.model.pod import read_pod
    from simcore.presets import pod_path

    pod = read_pod(pod_path(name))
    fit = pod.calibration
    error = None
    if fit and fit.pod == name:
        error = {key: getattr(fit, f"{key}_error_pct") for key in ("median", "p90", "worst")}
    return {
        "name": name,
        "description": pod_path(name).read_text("utf-8").partition("\n")[0].lstrip("# "),
        "gpu_total": pod.gpu_total,
        "gpu_GBps": pod.gpu_GBps,
        "calibrated_on": fit and fit.pod,
        "error_pct": error,
    }


def _error(row: dict[str, Any]) -> str:
    if error := row["error_pct"]:
        return f"{error['median']:.1f} %, {error['p90']:.1f} %"
    source = f"runtime of {row['calibrated_on']}" if row["calibrated_on"] else "typical software"
    return f"not measured ({source})"
