"""Several jobs on disjoint GPUs, as one workload whose ranks are theirs end to end."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from simcore.errors import LimitError, WorkloadError
from simcore.io import strict
from simcore.io.documents import Document, Lines, find_key
from simcore.io.record_errors import not_allowed
from simcore.io.records import Reader, Record, field, parse_record
from simcore.limits import MAX_JOBS, MAX_RANKS, MAX_TIME_PS
from simcore.model.operations import NONE, WORK, Algorithm, Graph, OpType, Rank
from simcore.model.symmetry import slots_of
from simcore.model.workload import Job, Workload
from simcore.workloads.values import Picoseconds, Ranks, Text

# A job's workload, by its name or as a document, for so many GPUs.
Load = Callable[[str | Document, int], Workload]


def _source(value: object) -> object:
    if not isinstance(value, str | dict | Workload):
        raise not_allowed(value, "a file, a bundled workload, or a workload's own keys")
    return value


class JobEntry(Record):
    """One of several workloads that run at once."""

    name: Text | None = field("Default: its workload's.", default=None)
    workload: Annotated[Any, Reader(_source, {"type": ["string", "object"]})] = field(
        "A file beside this one, a trace, a bundled workload, or a workload's own keys."
    )
    gpus: Ranks = field("The GPU of each of its ranks, as in 0-7 or [0, 72].")
    start_ps: Picoseconds = field("When it begins.", default=0, key="start_us")


class JobsFile(Record):
    """Jobs that share a pod, each on GPUs of its own."""

    version: strict.Version = field("Of the format.", default=1)
    name: Text | None = field("Default: the file's name.", default=None)
    define: strict.Section | None = field("A place for YAML anchors.", default=None)
    jobs: list[JobEntry] = field("The jobs.", max_length=MAX_JOBS)


def build_jobs(document: Document, load: Load) -> Workload:
    file = parse_record(JobsFile, document)
    if not file.jobs:
        raise WorkloadError(f"{document.place(['jobs'])}: `jobs` is empty.", "List at least one.")
    taken: dict[int, int] = {}
    jobs: dict[str, tuple[Job, Workload]] = {}
    for index, entry in enumerate(file.jobs):
        place = f"{document.place(('jobs', index))}: job {index + 1}"
        _check(entry, place, index, taken)
        source, gpus = entry.workload, len(entry.gpus)
        if isinstance(source, dict):
            source = Document(source, document.source, _lines_of(document, index))
        workload = source.for_gpus(gpus) if isinstance(source, Workload) else load(source, gpus)
        if workload.jobs:
            raise WorkloadError(f"{place} has jobs of its own.", "List them all in one `jobs`.")
        if workload.ranks != gpus:
            raise WorkloadError(
                f"{place} has {gpus} GPUs, and its workload {workload.ranks} ranks.",
                "List one GPU for each rank.",
            )
        unnamed = isinstance(source, Document) and find_key(source.data, "name") is None
        name = entry.name or ("job" if unnamed else workload.name)
        if name in jobs and entry.name:
            raise WorkloadError(f"{place} is named {name!r}, as another is.", "Rename it.")
        while name in jobs or (name == "job" and not entry.name):
            name = f"{name}-{index + 1}"
        job = Job(name, tuple(entry.gpus), workload.repeat, workload.tokens, entry.start_ps)
        jobs[name] = job, workload
    return together(file.name or Path(document.source).stem, list(jobs.values()))


def _check(entry: JobEntry, place: str, index: int, taken: dict[int, int]) -> None:
    if not entry.gpus or not 0 <= min(entry.gpus) <= max(entry.gpus) < MAX_RANKS:
        raise WorkloadError(
            f"{place} has no GPU, or one out of range.", f"List some of 0 to {MAX_RANKS - 1:,}."
        )
    for gpu in entry.gpus:
        if gpu in taken:
            other = "twice" if taken[gpu] == index else f"as job {taken[gpu] + 1} does"
            raise WorkloadError(f"{place} lists GPU {gpu} {other}.", "Give each rank its own GPU.")
        taken[gpu] = index
    if not 0 <= entry.start_ps <= MAX_TIME_PS:
        error = WorkloadError if entry.start_ps < 0 else LimitError
        raise error(f"{place} has a start_us out of range.", "Use 0 to 26 days.")


def _lines_of(document: Document, index: int) -> Lines | None:
    lines = document.lines
    for part in ("jobs", index, "workload"):
        key = find_key(lines or {}, part)
        lines = lines[key][1] if lines and key is not None else None
    return lines


def together(name: str, jobs: Sequence[tuple[Job, Workload]]) -> Workload:
    """Each job's tables are appended to the others', and its operations renumbered to suit."""
    whole = Workload(name, "jobs", (), (), jobs=tuple(job for job, _ in jobs))
    for job, part in jobs:
        graphs = {graph: _renumbered(graph, whole) for graph in part.users}
        peers = {graph: slots_of(graph)[0] for graph in part.users}
        ranks = []
        for rank in part.per_rank:
            partners = rank.partners + len(whole.groups)
            partners[peers[rank.graph]] += whole.ranks - len(whole.groups)
            ranks.append(Rank(graphs[rank.graph], rank.duration_ps, partners))
        work = part.work.astype(WORK)
        work["kernels"] += len(whole.kernels)
        needs = [need for need in (whole.memory_bytes, part.memory_bytes) if need is not None]
        whole = replace(
            whole,
            per_rank=(*whole.per_rank, *ranks),
            names=(*whole.names, *(f"{job.name}: {op}" for op in part.names)),
            streams=(*whole.streams, *part.streams),
            groups=(*whole.groups, *(group + whole.ranks for group in part.groups)),
            matrices=(*whole.matrices, *part.matrices),
            tables=(*whole.tables, *part.tables),
            kernels=(*whole.kernels, *part.kernels),
            work=np.concatenate([whole.work, work]),
            repeat=max(whole.repeat, part.repeat),
            memory_bytes=max(needs, default=None),
            warnings=tuple(dict.fromkeys((*whole.warnings, *part.warnings))),
        )
    return whole


def _renumbered(graph: Graph, before: Workload) -> Graph:
    ops = graph.ops.copy()
    ops["name"] += len(before.names)
    ops["stream"][ops["stream"] != NONE] += len(before.streams)
    ops["matrix"][ops["matrix"] != NONE] += len(before.matrices)
    ops["tag"][ops["algorithm"] == Algorithm.CUSTOM] += len(before.tables)
    ops["tag"][(ops["type"] == OpType.COMPUTE) & (ops["tag"] > 0)] += len(before.work)
    return replace(graph, ops=ops)
