"""The result file: HDF5, laid out as `docs/results.md` describes."""

import io
import os
import time
from dataclasses import replace
from os import PathLike
from typing import Any, TypeVar

import h5py
import numpy as np

from simcore import __version__
from simcore.errors import InputError, read_warnings
from simcore.io.markers import Writer
from simcore.io.overwrite import Output
from simcore.model.arrays import pieces_of
from simcore.model.mapping import Mapping
from simcore.model.pod import Pod
from simcore.results.datasets import get_json, get_text, put, put_attributes, put_json
from simcore.results.figures import RunFigures, SavedRerun
from simcore.results.link_recording import LinkRecording
from simcore.results.rank_timings import Timeline
from simcore.results.recording import Recording
from simcore.results.workload_datasets import read_workload, write_workload

FORMAT = "simcore-result"
FORMAT_VERSION = 1

_ROWS_PER_WRITE = 1 << 16  # a write costs 0.1 ms however short it is
_RECORDED = ("utilisation_over_time", "traffic_matrix")  # bulky, and in `recording` as arrays
# The datasets of `recording`, which are part of the format.
_RECORDING = (
    *("path_ps", "activity_ps", "queue_ps", "matrix_bytes", "bin_end_ps", "busy_ps"),
    "nic_traffic",
)

_Result = TypeVar("_Result", bound=RunFigures)


def write_result(result: RunFigures, output: Output) -> None:
    output.write(result_bytes(result, output.guard.writer))


def result_bytes(result: RunFigures, writer: Writer) -> memoryview:
    """The HDF5 file. It names the subcommand that wrote it, so that no other replaces it."""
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
        put_json(file, "pod", result.pod.to_dict())
        put(file, "mapping", np.array(result.mapping.gpus, "<i4"))
        put(file, "algorithms", result.fold.spread(result.algorithms))
        put(file, "protocols", result.fold.spread(result.protocols))
        write_workload(file.create_group("workload"), result.workload)

        groups = [_write_seed(file, run) for run in result.seeds]
        summaries = [run.to_dict(flows=False) for run in result.seeds]
        result.wall_s["publish"] += time.perf_counter() - started
        for group, summary, run in zip(groups, summaries, result.seeds, strict=True):
            short = {key: value for key, value in summary.items() if key not in _RECORDED}
            put_json(group, "summary", short | {"wall_s": run.wall_s})
    return image.getbuffer()


def _write_seed(file: h5py.File, result: RunFigures) -> h5py.Group:
    timeline, run = result.timeline, file.create_group(f"seeds/{result.seed}")
    put_attributes(run, seed=result.seed, digest=result.digest)
    bounds = np.cumsum([0, *(of_rank.size // 2 for of_rank in timeline.spans_ps)])
    put(run, "rank_bounds", bounds)
    spans = run.create_dataset("start_end_ps", (bounds[-1], 2), "<i8")  # the digest guards it
    stride = _ROWS_PER_WRITE // (int(np.diff(bounds).max()) + 1) + 1
    for low in range(0, len(timeline.spans_ps), stride):
        rows = np.concatenate(timeline.spans_ps[low : low + stride], axis=None).reshape(-1, 2)
        spans[bounds[low] : bounds[low] + len(rows)] = rows
    put(run, "iteration_end_ps", timeline.iteration_end_ps)
    put(run, "traffic", timeline.traffic)
    for name in _RECORDING:
        put(run, f"recording/{name}", getattr(result.recording, name))
    if links := result.recording.links:
        put_json(run, "links/names", links.names)
        for name in links._fields[1:]:
            put(run, f"links/{name}", getattr(links, name))
    if result.alone_ps is not None:
        put(run, "alone_ps", result.alone_ps)
    return run


def read_result(path: str | PathLike[str], kind: type[_Result]) -> _Result:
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
            return _read(file, kind)
    except (OSError, LookupError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"{path} is damaged or cut short: {error}.", "Copy it again, or repeat the run."
        ) from None


def _read(file: h5py.File, kind: type[_Result]) -> _Result:
    until_ps = int(file.attrs["until_ps"])
    shared = {
        "pod": Pod(**get_json(file, "pod")),
        "workload": read_workload(file["workload"]),
        "mapping": Mapping(file["mapping"][()].tolist()),
        "until_ps": until_ps if until_ps > 0 else None,
        "model_version": int(file.attrs["model_version"]),
        **{name: get_text(file, name) for name in ("mode", "engine")},
        **{name: file[name][()] for name in ("algorithms", "protocols")},
    }
    seeds = (file["seeds"][seed] for seed in sorted(file["seeds"], key=int))
    first, *later = (_read_seed(run, kind, shared) for run in seeds)
    return replace(first, later_seeds=tuple(later)) if later else first


def _read_seed(run: h5py.Group, kind: type[_Result], shared: dict[str, Any]) -> _Result:
    summary, ends = get_json(run, "summary"), run["iteration_end_ps"][()]
    by_rank = pieces_of(run["start_end_ps"][()], run["rank_bounds"][()])
    spans = [
        rows.reshape(len(ends), len(rank.graph.ops), 2)
        for rows, rank in zip(by_rank, shared["workload"].per_rank, strict=True)
    ]
    result = kind(
        **shared,
        seed=int(run.attrs["seed"]),
        warnings=read_warnings(summary),
        timeline=Timeline(spans, ends, run["traffic"][()]),
        recording=Recording(**{name: run["recording"][name][()] for name in _RECORDING})._replace(
            links=_read_links(run["links"]) if "links" in run else None
        ),
        alone_ps=run["alone_ps"][()] if "alone_ps" in run else None,
        wall_s=summary["wall_s"],
        rerun=SavedRerun(summary.get("twice_the_lanes")),
    )
    if result.digest != get_text(run, "digest"):
        raise ValueError("its timings do not match its digest")
    return result


def _read_links(group: h5py.Group) -> LinkRecording:
    arrays = (group[name][()] for name in LinkRecording._fields[1:])
    return LinkRecording(get_json(group, "names"), *arrays)
