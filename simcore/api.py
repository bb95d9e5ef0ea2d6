"""The functions that `simcore` exports. Each imports what it needs, so start-up stays quick."""

from __future__ import annotations

import math
import operator
import os
import re
import time
from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, overload

from simcore import presets, validation
from simcore.errors import InputError, LimitError, Violation, WorkloadError, option
from simcore.io.documents import Document, read_document
from simcore.limits import MAX_REAL_TIME_S, MAX_SEEDS, MAX_TIME_PS
from simcore.model.mapping import Mapping, Placement
from simcore.model.pod import Pod, read_pod, with_fields, with_graph_file
from simcore.model.reading import Reading
from simcore.units import parse_time

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

    from simcore.model.operations import Algorithm, CustomAlgorithm
    from simcore.model.transformer import Transformer
    from simcore.model.workload import Workload
    from simcore.results.result import Result
    from simcore.run.local_cores import LocalCores

StrPath = str | PathLike[str]
MappingLike = Iterable[int] | StrPath | None
AlgorithmLike = StrPath | dict[str, Any]

_FORMATS_OF_OPTION = {"element_bytes": ("chakra",), "host_pace": ("kineto", "chakra")}


def load_pod(path: StrPath, overrides: dict[str, object] | None = None) -> Pod:
    """Read a pod file or a preset, with `overrides` such as `{"link.lanes": 2}`.

    Does not validate.
    """
    pod = read_pod(pod_source(path))
    return with_graph_file(with_fields(pod, overrides, "overrides")) if overrides else pod


def pod_source(path: StrPath) -> StrPath:
    """A preset's file for its name, unless a file of that name is at hand."""
    if not isinstance(path, str) or os.path.isfile(path):
        return path
    if path.lower() in presets.pod_names():
        return presets.pod_path(path)
    if not os.path.lexists(path) and not {".", os.sep} & set(path):
        raise InputError(
            f"{path}: there is no such file or preset.",
            f"Check the path, or use one of {', '.join(presets.pod_names())}.",
        )
    return path


def load_workload(
    source: StrPath | dict[str, Any],
    *,
    element_bytes: int | None = None,
    host_pace: bool = True,
    replicate: bool = False,
    groups: Sequence[str] = (),
    widen: int | None = None,
    gradient_bytes: int | str | None = None,
    pod: Pod | None = None,
    paths: bool = True,
) -> Workload:
    """Read a workload file or its content as a dict, a trace, or a bundled workload by name.

    `element_bytes` is the width of an element, for traces whose sizes count elements: by default 2.
    For PyTorch profiles, `host_pace=False` drops the time that the hosts took to launch the work,
    and `replicate` lets one rank's profile stand for every rank. `groups`, such as ["0-7"], gives
    those that a profile lacks. `widen` is a rank count to reach by more data parallelism, with an
    all-reduce of `gradient_bytes` if the profiled job had none.
    A workload that leaves its rank count open is built for `pod`, or else when it is simulated.
    With `paths=False` it may name no other file, for a job or for an algorithm.
    """
    from simcore.model.check_workload import checked

    started = time.perf_counter()
    gpus = pod.gpu_total if pod and not validation.validate(pod) else None
    given = Reading(element_bytes, host_pace, replicate, groups, widen, gradient_bytes).given
    workload = _read_workload(source, gpus, given, paths)
    for key, value in given.items():
        if workload.format not in _FORMATS_OF_OPTION.get(key, ("kineto",)):
            subject = workload.name if isinstance(source, dict) else source
            name = option(key, value if isinstance(value, bool) else None)
            cause = (
                "gives its sizes in bytes" if key == "element_bytes" else "is no PyTorch profile"
            )
            raise InputError(f"{subject} {cause}, so {name} does not apply.", "Leave it out.")
    return checked(workload).changed(reading_s=time.perf_counter() - started)


def _read_workload(
    source: StrPath | dict[str, Any],
    gpus: int | None,
    reading: dict[str, Any],
    paths: bool,
    of_job: bool = False,
) -> Workload:
    from simcore.workloads.builder import build_workload, cannot_read

    folder = Path() if isinstance(source, dict) else Path(source).parent

    def named(name: str, gpus: int) -> Workload:
        if of_job:
            raise WorkloadError(f"{source}: a job has jobs of its own.", "List all in one `jobs`.")
        if name in presets.workload_names() and not (paths and (folder / name).exists()):
            return build_workload(read_document(presets.workload_path(name)), gpus)
        if not paths:
            raise cannot_read(str(source), name, "workload")
        return _read_workload(folder / name, gpus, {}, paths, of_job=True)

    if isinstance(source, dict):
        return build_workload(Document(source), gpus, named, folder if paths else None)
    if source in presets.workload_names() and not Path(source).exists():
        return build_workload(read_document(presets.workload_path(str(source))), gpus)
    from simcore.bindings import read_trace

    if trace := read_trace(source, gpus=gpus, **reading):
        return trace
    if not Path(source).exists():
        raise InputError(
            f"{source}: there is no such file, folder, trace or bundled workload.",
            f"Check the path, or use one of {', '.join(presets.workload_names())}.",
        )
    return build_workload(read_document(source), gpus, named, folder if paths else None)


def load_model(source: StrPath) -> Transformer:
    """A bundled model by its name, or a Hugging Face `config.json` or its folder."""
    from simcore.bindings.huggingface import read_config

    if os.path.isfile(source) or os.path.isfile(Path(source, "config.json")):
        return read_config(source)
    bundled = {re.sub(r"[\W_]", "", name): name for name in presets.model_names()}
    if name := bundled.get(re.sub(r"[\W_]", "", str(source).lower())):
        return read_config(presets.model_path(name))
    raise InputError(
        f"{option('model', source)}: there is no such file or bundled model.",
        f"Give the path of a model's config.json, or one of {', '.join(bundled.values())}.",
    )


def validate(
    pod: Pod, workload: Workload | None = None, *, mapping: MappingLike = None
) -> list[Violation]:
    """Every `VAL_*` rule that the pod, the workload and the mapping break; empty if none."""
    if workload is None:
        return validation.validate(pod, None, placement(mapping))
    ranks = workload.ranks_on(pod.gpu_total)
    placed, jobs = workload.placed(placement(mapping)), [job[:2] for job in workload.jobs]
    return validation.validate(pod, ranks, placed, workload.memory_need, jobs)


class _Options(TypedDict, total=False):
    mode: str
    seed: int
    seeds: int
    engine: str
    mapping: MappingLike
    until: str | None
    algorithm: AlgorithmLike
    flows: bool
    progress: Callable[[float, float], None] | None
    time_limit_s: float
    shortcuts: bool
    partition: bool


@overload
def simulate(
    pod: Pod, workload: Workload, *, comm: None = None, **_: Unpack[_Options]
) -> Result: ...
@overload
def simulate(
    pod: Pod, workload: Workload, *, comm: Intracomm | LocalCores | None, **_: Unpack[_Options]
) -> Result | None: ...
def simulate(
    pod: Pod,
    workload: Workload,
    *,
    mode: str = "push",
    seed: int = 0,
    seeds: int = 1,
    engine: str = "rate",
    mapping: MappingLike = None,
    until: str | None = None,
    algorithm: AlgorithmLike = "auto",
    flows: bool = False,
    progress: Callable[[float, float], None] | None = None,
    time_limit_s: float = MAX_REAL_TIME_S,
    shortcuts: bool = True,
    comm: Intracomm | LocalCores | None = None,
    partition: bool = False,
) -> Result | None:
    """Run a workload on a pod.

    `mapping` is "linear", "best", each rank's GPU, or a mapping file. `until`, such as "500ms",
    repeats the workload up to that time.
    `algorithm` is for the collectives that name none: a name, or your own
    steps as a file or a dict. `flows` records each transfer over a fabric. With
    `seeds`, it runs that many from `seed` on, and `Result.seeds` has each.
    `progress` is called often, with the fraction done and the simulated
    microseconds. A run that is estimated to take more than `time_limit_s` for each process is
    refused. Raises `ValidationError`, `WorkloadError`, `LimitError` or `DeadlockError`.

    `shortcuts=False` simulates every transfer of every rank, which gives the same result later.

    With `comm`, an mpi4py communicator, all its processes make this call, and share the work where
    that is faster; with `partition` they split each run in any case. The first gets the result and
    the others None; an error is raised on all.
    """
    from simcore.model.workload import Workload
    from simcore.run.simulation import Simulation, executor_of

    if not (isinstance(pod, Pod) and isinstance(workload, Workload)):
        raise TypeError("simulate takes a Pod and a Workload, as from load_pod and load_workload")
    mode, engine, every = chosen("mode", mode), chosen("engine", engine), seed_range(seed, seeds)
    until_ps = None if until is None else stop_ps(until)
    with executor_of(comm, partition=partition) as executor:
        simulation = Simulation(
            pod,
            workload,
            placement(mapping),
            mode,
            until_ps,
            preferred(algorithm),
            shortcuts=shortcuts,
            flows=flows,
        )
        return simulation.run_seeds(
            engine,
            every,
            executor=executor,
            progress=progress,
            time_limit_s=time_limit_s,
        )


def chosen(name: str, value: str) -> str:
    """A valid `mode` or `engine`."""
    if value not in (allowed := {"mode": ("push", "pull"), "engine": ("rate", "line")}[name]):
        raise InputError(f"{name} cannot be {value!r}.", f"Use {' or '.join(allowed)}.")
    return value


def seed_range(seed: int, seeds: int) -> range:
    if not 0 <= (seed := operator.index(seed)) < 2**63:
        raise InputError(f"The seed cannot be {seed}.", "Use a whole number from 0 to 2^63 - 1.")
    if not 1 <= (seeds := operator.index(seeds)) <= min(MAX_SEEDS, 2**63 - seed):
        raise InputError(f"There cannot be {seeds} seeds.", f"Use 1 to {MAX_SEEDS:,}.")
    return range(seed, seed + seeds)


def replay(
    saved: Result, progress: Callable[[float, float], None], comm: Intracomm | None
) -> Result | None:
    """Run a result again, by the version of the model that made it if this simcore knows that."""
    from simcore.run.simulation import Simulation, executor_of

    with executor_of(comm) as executor:
        inputs = saved.pod, saved.workload, saved.mapping, saved.mode, saved.until_ps
        simulation = Simulation(*inputs, model_version=saved.model_version)
        seeds = range(saved.seed, saved.seed + len(saved.seeds))
        return simulation.run_seeds(
            saved.engine, seeds, executor=executor, progress=progress, time_limit_s=math.inf
        )


def load_result(path: StrPath) -> Result:
    """Read a file that `Result.save` wrote."""
    from simcore.results.result import Result
    from simcore.results.result_file import read_result

    return read_result(path, Result)


def preferred(algorithm: AlgorithmLike) -> Algorithm | CustomAlgorithm:
    from simcore.model.operations import GENERAL, names_a_file

    if isinstance(algorithm, dict | PathLike) or names_a_file(algorithm):
        from simcore.workloads.custom_algorithm import build_algorithm

        given = Document(algorithm) if isinstance(algorithm, dict) else read_document(algorithm)
        return build_algorithm(given)
    known = {each.label: each for each in GENERAL}
    if algorithm not in list(known):
        raise InputError(f"algorithm cannot be {algorithm!r}.", f"Use {' or '.join(known)}.")
    return known[algorithm]


def placement(mapping: MappingLike) -> Placement:
    if isinstance(mapping, str | PathLike):
        from simcore.model.mapping_file import read_mapping

        if (word := str(mapping).lower()) == "linear":
            return "linear"
        return "best" if word == "best" and not os.path.isfile(mapping) else read_mapping(mapping)
    if isinstance(mapping, dict | set):
        raise TypeError("a mapping is a list of the GPU of each rank in turn")
    return None if mapping is None else Mapping(mapping)


def stop_ps(until: str) -> int:
    try:
        time_ps = round(parse_time(until))
    except ValueError as error:
        raise InputError(f"{option('until')}: {error}.") from None
    if time_ps <= 0:
        raise InputError(
            f"{option('until')} cannot be {until}.", "Give a time after zero, such as 500ms."
        )
    if time_ps > MAX_TIME_PS:
        raise LimitError(f"{option('until', until)} would overflow the clock.", "Use 640h or less.")
    return time_ps
