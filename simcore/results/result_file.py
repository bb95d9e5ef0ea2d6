"""The result file: HDF5, laid out as `docs/results.md` describes."""

import io
import os
import time
from dataclasses import fields, replace
from os import PathLike

import h5py
import numpy as np

from simcore import __version__
from simcore.errors import InputError
from simcore.io.markers import Writer
from simcore.io.overwrite import Output
from simcore.model.arrays import pieces_of
from simcore.model.mapping import Mapping
from simcore.model.pod import Pod
from simcore.model.workload import Workload
from simcore.results.datasets import get_json, get_text, put, put_attributes, put_json
from simcore.results.rank_timings import Timeline
from simcore.results.recording import Recording
from simcore.results.result import Result
from simcore.results.workload_datasets import read_workload, write_workload

FORMAT = "simcore-result"
FORMAT_VERSION = 1

_RECORDED = ("utilisation_over_time", "traffic_matrix")  # bulky, and in `recording` as arrays


def write_result(result: Result, output: Output) -> None:
    output.write(result_image(result, output.guard.writer))


def result_image(result: Result, writer: Writer) -> memoryview:
    """The file's content. A subcommand's names its `writer`, so that no other replaces it."""
    started = time.perf_counter()
    # Built in memory: HDF5 can crash the process when a write fails under it. From version 1.10
    # on, the format has checksums on all its own structures.
    with h5py.File(image := io.BytesIO(), "w", libver=("v110", "v110")) as file:
        put_attributes(
            file,
            format=FORMAT,
            format_version=FORMAT_VERSION,
            model_version=result.model_version,
            simcore_version=__version__,
            mode=result.mode,
            engine=result.engine,
            until_ps=result.until_ps or -1,
        )
        if writer != "Result.save":
            put_attributes(file, writer=writer)
        put_json(file, "pod", result.pod.model_dump(mode="json"))
        put(file, "mapping", np.array(result.mapping.gpus, "<i4"))
        put(file, "algorithms", result._algorithms)
        put(file, "protocols", result._protocols)
        write_workload(file.create_group("workload"), result.workload)

        groups = [_write_seed(file, run) for run in result.seeds]
        summaries = [run.to_dict() for run in result.seeds]
        result.wall_s["publish"] += time.perf_counter() - started
        for group, summary, run in zip(groups, summaries, result.seeds, strict=True):
            short = {key: value for key, value in summary.items() if key not in _RECORDED}
            put_json(group, "summary", short | {"wall_s": run.wall_s})
    return image.getbuffer()


def _write_seed(file: h5py.File, result: Result) -> h5py.Group:
    timeline, run = result._timeline, file.create_group(f"seeds/{result.seed}")
    put_attributes(run, seed=result.seed, digest=result.digest)
    bounds = np.cumsum([0, *(own.size // 2 for own in timeline.spans_ps)])
    put(run, "rank_bounds", bounds)
    spans = run.create_dataset("start_end_ps", (bounds[-1], 2), "<i8")  # the digest guards it
    for first, own in zip(bounds, timeline.spans_ps, strict=False):
        spans[first : first + own.size // 2] = own.reshape(-1, 2)
    put(run, "iteration_end_ps", timeline.iteration_end_ps)
    put(run, "traffic", timeline.traffic)
    for name, values in vars(result._recording).items() if result._recording else ():
        put(run, f"recording/{name}", values)
    return run


def read_result(path: str | PathLike[str]) -> Result:
    """Raises `InputError` for a file that is missing, foreign, damaged or of a newer format."""
    fix = "Give a file that `simrun run -o` wrote."
    if not os.path.isfile(path):
        cause = "this is a folder" if os.path.isdir(path) else "there is no such file"
        raise InputError(f"{path}: {cause}.", fix)
    try:
        if not h5py.is_hdf5(path):
            raise InputError(f"{path} is not a result: it is no HDF5 file.", fix)
        with h5py.File(path, "r", locking=False) as file:
            if get_text(file, "format") != FORMAT:
                raise InputError(f"{path} is an HDF5 file, but not a simcore result.", fix)
            if (version := file.attrs["format_version"]) > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {version}; this simcore reads {FORMAT_VERSION}.",
                    "Upgrade simcore.",
                )
            return _read(file)
    except (OSError, LookupError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"{path} is damaged or cut short: {error}.", "Copy it again, or repeat the run."
        ) from None


def _read(file: h5py.File) -> Result:
    workload = read_workload(file["workload"])
    seeds = sorted(file["seeds"], key=int)
    first, *later = (_read_seed(file, file["seeds"][seed], workload) for seed in seeds)
    return replace(first, _later_seeds=tuple(later)) if later else first


def _read_seed(file: h5py.File, run: h5py.Group, workload: Workload) -> Result:
    summary = get_json(run, "summary")
    names = [field.name for field in fields(Recording)] if summary.get("verdict") else []
    recorded = {name: run["recording"][name][()] for name in names}
    ends = run["iteration_end_ps"][()]
    by_rank = pieces_of(run["start_end_ps"][()], run["rank_bounds"][()])
    spans = [
        own.reshape(len(ends), len(rank.graph.ops), 2)
        for own, rank in zip(by_rank, workload.per_rank, strict=True)
    ]
    algorithms = file["algorithms"][()]
    until_ps = int(file.attrs["until_ps"])
    result = Result(
        Pod(**{"runtime": None} | get_json(file, "pod")),
        workload,
        Mapping(file["mapping"][()].tolist()),
        get_text(file, "mode"),
        get_text(file, "engine"),
        int(run.attrs["seed"]),
        until_ps if until_ps > 0 else None,
        tuple(summary["warnings"]),
        algorithms,
        file["protocols"][()] if "protocols" in file else np.zeros_like(algorithms),
        Timeline(spans, ends, run["traffic"][()]),
        summary["wall_s"],
        int(file.attrs["model_version"]),
        Recording(**recorded) if recorded else None,
    )
    if result.digest != get_text(run, "digest"):
        raise ValueError("its timings do not match its digest")
    return result
