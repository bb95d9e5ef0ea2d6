import shlex
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from simcore.cli import llm_options, options
from simcore.cli.terminal import print_json, print_table, progress_bar, say, warn
from simcore.units import counted, format_time

if TYPE_CHECKING:
    from simcore.analysis.planning.plan import Plan

_MOST_ROWS = 8  # in training
_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "tokens_per_sec_per_gpu": ("tokens/s a GPU", "{:,.0f}".format),
    "tokens_per_sec_per_user": ("a user", "{:,.1f}".format),
    "ttft_ms": ("first", lambda ms: format_time(1e3 * ms)),
    "mfu": ("MFU", "{:.1%}".format),
    "hbm_GiB": ("HBM GiB", "{:.1f}".format),
    "limit": ("limit", str),
}
_SHORT = {"micro_batch": "batch", "interleave": "chunks"}


@click.command()
@click.argument("pod_file", metavar="POD")
@llm_options.model
@llm_options.number("--gpus", help="More than the pod has takes several.  [default: the pod's]")
@click.option(
    "--phase",
    type=options.Name(("train", "serve", "prefill", "decode")),
    help="`serve` is whole requests: both phases.  [default: train]",
)
@llm_options.number("--output-len", help="Serve: tokens in an answer.  [default: 1024]")
@click.option("--max-ttft", metavar="TIME", help="The longest time to the first token, as in 2s.")
@click.option("--max-tpot", metavar="TIME", help="The longest for each later token, as in 30ms.")
@click.option(
    "--disaggregate/--no-disaggregate",
    default=None,
    help="Serve: prefill and decode on separate GPUs.  [default: try both]",
)
@llm_options.number("--effort", kind=float, help="Multiplies how much is simulated.  [default: 1]")
@llm_options.of_a_job
@options.mode
@options.overrides
@click.option("-o", "--output", metavar="FILE", help="Write the best layout as a workload.")
@options.force
@options.reporting
def plan(
    pod_file: str,
    model: str,
    profiles: str | None,
    mode: str,
    overrides: tuple[str, ...],
    output: str | None,
    force: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Find the best way to run a language model on a pod.

    It searches tp, pp, cp, ep, etp, dp, the microbatch, interleaving, recomputation, ZeRO and the
    order of the ranks. One that is given is fixed.

    \b
    simrun plan h100-sxm --model gpt3-175b --gpus 512 --global-batch 1024
    simrun plan gb200-nvl72 --model llama3-70b --phase serve --max-tpot 30ms
    """
    from simcore import api
    from simcore.analysis.planning.plan import make_plan
    from simcore.analysis.planning.request import Request
    from simcore.io.markers import with_checksum
    from simcore.io.overwrite import Guard
    from simcore.workloads.llm.software import read_profiles

    guard = Guard("plan", force, (llm_options.config_file(model), pod_file, profiles))
    target = None if output is None else guard.file(output)
    pod = options.valid_pod(pod_file, overrides)
    request = Request.of(
        api.load_model(model), read_profiles(profiles), llm_options.given(settings)
    )
    with progress_bar() as bar:
        found = make_plan(pod, request, mode, lambda done: bar(done, 0))
    warn(found.warnings)
    if target and found.best:
        command = llm_options.command_line(model, pod_file, profiles, found.found[0].options)
        target.write(with_checksum("plan", found.generated(command).text).encode())
    if as_json:
        print_json(found.to_dict())
    else:
        _print(found)
    if output and found.best and not as_json:
        changes = (*overrides, *(f"{key}={value}" for key, value in found.pod_fields.items()))
        words = [pod_file, output, *(word for change in changes for word in ("--set", change))]
        words += ["--mapping", "linear"] * (found.found[0].options.gpus != found.pod.gpu_total)
        words += ["--mode", mode] * (mode != "push")
        say(f"\nWrote {output}. To run it: simrun run {shlex.join(words)}")
    if not found.best:
        sys.exit(1)


def _remark(candidate: dict[str, Any], found: "Plan") -> str:
    if not candidate.get("meets_limits", True):
        return "too slow"
    return "best" if candidate is found.best else "tie" if candidate["ties_with_best"] else ""


def _print(found: "Plan") -> None:
    pod, space = found.pod, found.space
    pods = f" in {pod.pod_total} pods" if pod.pod_total > 1 else ""
    say(
        f"{space.model.name}, {found.request.phase}, on {counted(space.gpus, 'GPU')} of {pod.name}"
        f"{pods}: {counted(found.considered, 'layout')}, {len(found.found):,} simulated\n"
    )
    shown = found.front or found.candidates[:_MOST_ROWS]
    if found.best and found.best not in shown:
        shown = [found.best, *shown]
    names = list(dict.fromkeys(name for one in shown for name in one["layout"]))
    plain = {"order": "tp-dp-pp", "etp": None, "cp": 1, "ep": 1, "interleave": 1}
    names = [n for n in names if any(one["layout"].get(n) != plain.get(n, -1) for one in shown)]
    columns = {key: how for key, how in _COLUMNS.items() if shown[0].get(key) is not None}
    apart = any(one.get("prefill") for one in shown)
    print_table(
        [
            *(_SHORT.get(name, name) for name in names),
            *["prefill GPUs"] * apart,
            *(title for title, _ in columns.values()),
            "",
        ],
        [
            [
                *(str(one["layout"].get(name, "-")) for name in names),
                *[str((one.get("prefill") or {}).get("gpus", "-"))] * apart,
                *(write(one[key]) for key, (_, write) in columns.items()),
                _remark(one, found),
            ]
            for one in shown
        ],
        text_columns=len(names),
    )
    say(f"\n{click.wrap_text(found.verdict, 100)}\n{click.wrap_text(found.certainty, 100)}")
