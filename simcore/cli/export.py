import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from simcore.cli import options
from simcore.cli.terminal import print_json, say, warn
from simcore.errors import CodedWarning, InputError, ValidationError, warnings_json
from simcore.limits import MAX_RANKS
from simcore.units import counted

if TYPE_CHECKING:
    from simcore.io.overwrite import Guard, Output
    from simcore.model.pod import Pod
    from simcore.model.workload import Workload
    from simcore.results.result import Result

_GPU = "h100-sxm"


@click.command()
@click.argument("source", metavar="RESULT|WORKLOAD")
@click.option("--perfetto", metavar="FILE", help="Write a result's timeline for ui.perfetto.dev.")
@click.option("--csv", metavar="FILE", help="Write a result's operations, a row for each.")
@click.option("--seed", type=int, help="Which of a result's seeds.  [default: the first]")
@click.option("--chakra", metavar="DIR", help="Write a Chakra trace, a file for each rank, in DIR.")
@click.option(
    "--ranks",
    type=click.IntRange(1, MAX_RANKS),
    help="The rank count, for a workload that leaves it to the pod.",
)
@click.option(
    "--gpu",
    metavar="POD",
    help=f"Whose GPU times a workload's kernels for --chakra.  [default: a result's, or {_GPU}]",
)
@options.reading
@options.force
@options.reporting
def export(
    source: str,
    seed: int | None,
    ranks: int | None,
    gpu: str | None,
    reading: dict[str, Any],
    force: bool,
    as_json: bool,
    **targets: str | None,
) -> None:
    """Write a result for Perfetto or a spreadsheet, or a workload for other simulators.

    --chakra also takes a result, and writes its workload. Reading that back gives the same timings.
    """
    from simcore import api
    from simcore.io.overwrite import Guard

    chosen = {form: path for form, path in targets.items() if path}
    if len(chosen) != 1:
        raise InputError(
            "Only one format is written at a time." if chosen else "There is nowhere to export to.",
            "Give one of --perfetto FILE, --csv FILE and --chakra DIR.",
        )
    ((form, path),) = chosen.items()
    guard = Guard("export", force, (source,))
    if form == "chakra":
        from simcore.bindings.chakra.destination import check_destination

        _refuse(seed is not None, "--seed does not apply to --chakra: a workload has no seed.")
        check_destination(Path(path), guard)
        result = _load_result(source, reading) if _is_result(source) else None
        workload = result.workload if result else api.load_workload(source, **reading)
        workload = _with_ranks(workload, ranks)
        _refuse(
            bool(gpu) and not workload.kernels, f"--gpu does not apply: {source} has no kernels."
        )
        if workload.kernels:
            pod = result.pod if result and not gpu else api.load_pod(gpu or _GPU)
            workload = _timed(workload, pod)
        _to_chakra(workload, Path(path), guard, as_json)
    else:
        _refuse(gpu is not None, f"--gpu does not apply to --{form}: a result has its own.")
        _refuse(ranks is not None, f"--ranks does not apply to --{form}: a result has its own.")
        target = guard.file(path)
        _to_file(_with_seed(_load_result(source, reading), seed, source), form, target, as_json)


def _refuse(given: bool, message: str) -> None:
    if given:
        raise InputError(message, "Leave it out.")


def _is_result(source: str) -> bool:
    """By its signature, or by a suffix that says a result was meant."""
    if source.lower().endswith((".h5", ".hdf5")):
        return True
    if not os.path.isfile(source):
        return False
    with Path(source).open("rb") as file:
        return file.read(4) == b"\x89HDF"


def _load_result(source: str, reading: dict[str, Any]) -> "Result":
    from simcore import api, presets

    if not _is_result(source) and (os.path.exists(source) or source in presets.workload_names()):
        raise InputError(
            f"{source} is not a result, and only a result has timings.",
            f"If it is a workload, run it first: simrun run POD {source} -o run.h5",
        )
    _refuse(
        bool(reading),
        f"{source} is a result, so an option for reading traces does not apply.",
    )
    return api.load_result(source)


def _with_seed(result: "Result", seed: int | None, source: str) -> "Result":
    from simcore.analysis.comparison import span

    seeds = [run.seed for run in result.seeds]
    if seed is None:
        return result
    if seed not in seeds:
        raise InputError(f"{source} has no seed {seed}.", f"It has {span(seeds)}.")
    return result.seeds[seeds.index(seed)]


def _to_file(result: "Result", form: str, target: "Output", as_json: bool) -> None:
    from simcore.reports import perfetto, spans_csv
    from simcore.reports.spans import Spans
    from simcore.units import format_size

    writer, spans = perfetto if form == "perfetto" else spans_csv, Spans(result)
    path, size = target.path, target.write_pieces(map(str.encode, writer.text(spans)))
    warnings = list(writer.caveats(spans))
    if as_json:
        counts = {"operations": spans.count, "unfinished": spans.unfinished, "bytes": size}
        about = {"format": form, "path": path, "seed": result.seed}
        print_json({**about, **counts, **warnings_json(warnings)})
        return
    warn(warnings)
    say(
        f"Wrote {path}: {counted(spans.count, 'operation')} on "
        f"{counted(result.workload.ranks, 'GPU')}, seed {result.seed}, {format_size(size)}."
    )
    if form == "perfetto":
        say("Open it at https://ui.perfetto.dev.")


def _with_ranks(workload: "Workload", ranks: int | None) -> "Workload":
    if workload.resize is None:
        if ranks not in (None, workload.ranks):
            raise InputError(
                f"{workload.name} has {counted(workload.ranks, 'rank')} of its own, not {ranks}.",
                "Leave --ranks out.",
            )
        return workload
    if ranks is None:
        raise InputError(
            f"{workload.name} takes its rank count from the pod, and a trace needs its own.",
            f"Give it with --ranks N, as in --ranks {workload.ranks if workload.ranks > 1 else 8}.",
        )
    return workload.resize(ranks)


def _timed(workload: "Workload", pod: "Pod") -> "Workload":
    from simcore.compile.kernel_times import with_durations
    from simcore.validation import validate

    if violations := validate(pod):
        raise ValidationError(violations)
    text = f"Chakra has no kernels, so the trace holds their times on the GPU of {pod.name}."
    warning = CodedWarning("EXPORT_KERNELS_TIMED", text, pod=pod.name)
    return replace(with_durations(workload, pod.node), warnings=(*workload.warnings, warning))


def _to_chakra(workload: "Workload", folder: Path, guard: "Guard", as_json: bool) -> None:
    from simcore.bindings.chakra.caveats import caveats
    from simcore.bindings.chakra.destination import displaced, prefix_for
    from simcore.bindings.chakra.header import GROUP_FILE
    from simcore.bindings.chakra.origin import TracedWorkload
    from simcore.bindings.chakra.writer import Export
    from simcore.io.atomic import write_together
    from simcore.units import format_size

    if isinstance(workload, TracedWorkload):  # SOURCE may be one of its files, or their prefix
        guard = replace(guard, inputs=(*guard.inputs, *workload.files))
    prefix = prefix_for(workload.name)
    displaced(folder, prefix, guard, [])
    trace = Export(workload)
    warnings = [*workload.warnings, *caveats(trace)]
    if trace.groups and "empty" in str(folder):
        text = 'ASTRA-sim ignores a group file that has "empty" anywhere in its path.'
        warnings.append(CodedWarning("GROUP_FILE_IGNORED", text, path=str(folder / GROUP_FILE)))
    size = write_together(folder, trace.files(prefix), partial(displaced, folder, prefix, guard))
    if as_json:
        counts = {"ranks": workload.ranks, "iterations": trace.iterations, "nodes": trace.nodes}
        paths = {"prefix": str(folder / prefix), "group_file": str(folder / GROUP_FILE)}
        print_json({"format": "chakra", **paths, **counts, "bytes": size} | warnings_json(warnings))
        return
    warn(warnings)
    say(
        f"Wrote {folder / prefix}.RANK.et: {counted(workload.ranks, 'rank')}, "
        f"{counted(trace.iterations, 'iteration')}, {counted(trace.nodes, 'node')}, "
        f"{format_size(size)}.\n"
        f"For ASTRA-sim: --workload-configuration={folder / prefix} "
        f"--comm-group-configuration={folder / GROUP_FILE}"
    )
