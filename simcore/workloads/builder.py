"""Turns a workload file into a `Workload`."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simcore.errors import InputError, LimitError, WorkloadError
from simcore.io.documents import Document, find_key
from simcore.io.records import parse_record
from simcore.limits import MAX_FLOPS, MAX_MEMORY_BYTES, MAX_RANKS
from simcore.model.arrays import Ints
from simcore.model.operations import (
    NONE,
    WORK,
    Algorithm,
    CustomAlgorithm,
    Graph,
    OpType,
    Rank,
    blank_ops,
    share_rows,
)
from simcore.model.workload import Workload
from simcore.workloads.blocks import Script, Statement, check_repeat, write_out
from simcore.workloads.checks import check, check_table
from simcore.workloads.file_schema import WorkloadFile
from simcore.workloads.rank_graphs import RankGraph, rank_graphs
from simcore.workloads.ranks import assign_ranks, fewest_ranks

MAX_TOKENS = 2**63 - 1
MAX_WEIGHTED_SIZES = 2**24  # in all the different matrices that weights stand for
_JOIN = "(join)"
_FIGURES = (
    ("tokens", 0, MAX_TOKENS),
    ("decode_steps", 0, MAX_TOKENS),
    ("model_flops", 0, MAX_FLOPS),
    ("peak_tflops", 0.001, 10**9),
    ("memory_bytes", 0, MAX_MEMORY_BYTES),
    ("hbm_GiB", 0, 10**18),
)


class _Draft(NamedTuple):
    """All that does not depend on the rank count."""

    header: Workload  # without ranks and groups
    place: str  # of `ranks`
    script: Script
    rows: NDArray[np.void]  # of each statement
    duration_ps: Ints  # of each statement
    weights: dict[int, list[float]]  # of the compute statements that have them
    tags: dict[int, list[int]]  # of those with kernels: for each member, or one for all


def build_workload(
    document: Document,
    gpus: int | None = None,
    named: Callable[[str, int], Workload] | None = None,
    folder: Path | None = None,
) -> Workload:
    """The workload that a document describes. Without `ranks`, on `gpus` or the fewest that fit.

    `named` loads a job's workload by its name. Files of algorithms lie in `folder`. Without these
    the document can name nothing outside itself.
    """
    if isinstance(document.data, dict) and find_key(document.data, "jobs") is not None:
        from simcore.workloads.jobs import build_jobs

        def load(source: str | Document, gpus: int) -> Workload:
            if isinstance(source, Document):
                return build_workload(source, gpus, named, folder)
            if named is None:
                raise cannot_read(document.source, source, "workload")
            return named(source, gpus)

        return build_jobs(document, load)
    file = parse_record(WorkloadFile, document)
    check_repeat(file.repeat, document.place(("repeat",)))
    for key, low, high in _FIGURES:
        if (value := getattr(file, key)) is not None and not low <= value <= high:
            raise (WorkloadError if value < low else LimitError)(
                f"{document.place((key,))}: {key} {value} is out of range.",
                f"Use {low} to {high:,}.",
            )
    script = write_out(file.ops, document)
    for statement in script.statements:
        check(statement)
    draft = _draft(file, document, script, folder)
    if file.ranks is not None:
        return _for_ranks(draft, file.ranks)
    workload = _for_ranks(draft, max(fewest_ranks(script.statements), gpus or 0))
    return workload if gpus else replace(workload, resize=partial(_for_ranks, draft))


def cannot_read(place: str, name: str, key: str) -> InputError:
    return InputError(
        f"{place} names {name[:80]!r}, and no other file can be read here.",
        f"Write its content under `{key}`, in place of its name.",
    )


def _table(statement: Statement, document: Document, folder: Path | None) -> CustomAlgorithm:
    from simcore.io.documents import read_document
    from simcore.workloads.custom_algorithm import build_algorithm, proved

    if not isinstance(given := statement.entry.algorithm, str):
        assert given
        return proved(given, document, (*statement.path, "algorithm"))
    if folder is None:
        raise cannot_read(statement.place, given, "algorithm")
    return build_algorithm(read_document(folder / given))


def _draft(file: WorkloadFile, document: Document, script: Script, folder: Path | None) -> _Draft:
    written: list[object] = []
    tables: list[CustomAlgorithm] = []
    names: dict[str, int] = {}
    streams: dict[str, int] = {}
    matrices = _Matrices()
    kernels: dict[tuple[Any, ...], int] = {}
    work: dict[tuple[int, float, int, int], int] = {}
    tags: dict[int, list[int]] = {}
    rows = blank_ops(len(script.statements))
    duration_ps = np.zeros(len(rows), np.int64)
    for index, statement in enumerate(script.statements):
        entry, row = statement.entry, rows[index]
        row["type"] = statement.kind
        row["name"] = names.setdefault(statement.name, len(names))
        for key in ("root", "tag", "bytes", "flops", "jitter"):
            row[key] = getattr(entry, key) or 0
        if entry.experts_per_token:
            row["tag"] = entry.experts_per_token
        if isinstance(entry.algorithm, Algorithm | None):
            row["algorithm"] = entry.algorithm or Algorithm.AUTO
        else:
            if entry.algorithm not in written:
                written.append(entry.algorithm)
                tables.append(_table(statement, document, folder))
            row["algorithm"], row["tag"] = Algorithm.CUSTOM, written.index(entry.algorithm)
            check_table(statement, tables[row["tag"]])
        stream = entry.stream or ("compute" if statement.kind == OpType.COMPUTE else "none")
        if stream.lower() != "none":
            row["stream"] = streams.setdefault(stream, len(streams))
        if statement.kind == OpType.ALL_TO_ALL and statement.side:
            row["matrix"] = matrices.index(statement)
        if statement.kind == OpType.COMPUTE:
            duration_ps[index] = NONE if entry.duration_ps is None else entry.duration_ps
        if entry.kernels is not None:
            listed = kernels.setdefault(entry.kernels, len(kernels))
            host = entry.host_ps or 0, entry.overhead_ps or 0
            tags[index] = [
                work.setdefault((listed, weight, *host), len(work) + 1)
                for weight in entry.weights or (1,)
            ]
            row["tag"] = tags[index][0]
    header = Workload(
        name=file.name or Path(document.source).stem,
        format="simcore",
        per_rank=(),
        names=tuple(names),
        streams=tuple(streams),
        matrices=tuple(matrices.found),
        repeat=file.repeat,
        tables=tuple(tables),
        kernels=tuple(kernels),
        work=np.array(list(work), WORK),
        tokens=file.tokens,
        decode_steps=file.decode_steps,
        model_flops=file.model_flops,
        peak_tflops=file.peak_tflops,
        memory_bytes=file.memory_bytes,
        hbm_GiB=file.hbm_GiB,
    )
    weights = {i: s.entry.weights for i, s in enumerate(script.statements) if s.entry.weights}
    return _Draft(header, document.place(("ranks",)), script, rows, duration_ps, weights, tags)


class _Matrices:
    """The different matrices of a file, whether written out or given as weights."""

    def __init__(self) -> None:
        self.found: list[Ints] = []
        self._known: dict[Hashable, int] = {}
        self._weighted = 0

    def index(self, statement: Statement) -> int:
        entry, side = statement.entry, statement.side
        sent = tuple((*to[:i], 0, *to[i + 1 :]) for i, to in enumerate(entry.matrix or ()))
        form = entry.to_weights is None, entry.experts_per_token is None
        key = sent, entry.bytes, form, *(statement.weights or ())
        if key not in self._known:
            self._weighted += 0 if sent else side * side
            if self._weighted > MAX_WEIGHTED_SIZES:
                statement.refuse(
                    f"brings the sizes that weights stand for past {MAX_WEIGHTED_SIZES:,}",
                    "Use smaller groups, or fewer different weights.",
                    LimitError,
                )
            self._known[key] = len(self.found)
            self.found.append(np.array(sent, np.int64) if sent else _weighted(statement))
        return self._known[key]


def _weighted(statement: Statement) -> Ints:
    side = statement.side
    sizes = np.rint(np.array(statement.weights) * ((statement.entry.bytes or 0) / side))
    own = 1 if statement.entry.experts_per_token else 0  # a dispatcher counts what stays, too
    matrix: Ints = sizes.astype(np.int64) * np.where(np.eye(side), own, 1)
    return matrix if statement.entry.to_weights else matrix.T.copy()


def _for_ranks(draft: _Draft, ranks: int) -> Workload:
    if not 1 <= ranks <= MAX_RANKS:
        raise (WorkloadError if ranks < 1 else LimitError)(
            f"{draft.place}: ranks {ranks} is {'below 1' if ranks < 1 else 'past the limit'}.",
            f"Use 1 to {MAX_RANKS:,}.",
        )
    participation = assign_ranks(draft.script.statements, ranks)
    keys = [
        parts[:2].tobytes() for parts in participation.parts
    ]  # equal where only partners differ
    classes = dict(zip(keys, participation.parts, strict=True))
    # Ranks with the same rank sets have the same dependencies, whatever their places in them.
    rank_set, wanted = participation.rank_set, [parts[0] for parts in classes.values()]
    graphs = rank_graphs(draft.script, rank_set, wanted, draft.place)
    shared = share_rows(
        _rank(draft, graph, rank_set, parts)
        for graph, parts in zip(graphs, classes.values(), strict=True)
    )
    built = dict(zip(classes, shared, strict=True))
    per_rank = tuple(
        replace(built[key], partners=partner[partner != NONE].astype(np.int32))
        for key, (_, _, partner) in zip(keys, participation.parts, strict=True)
    )
    joins = any((rank.graph.ops["type"] == OpType.HOST).any() for rank in shared)
    names = (*draft.header.names, _JOIN) if joins else draft.header.names
    return replace(draft.header, per_rank=per_rank, groups=participation.groups, names=names)


def _rank(draft: _Draft, graph: RankGraph, rank_set: Ints, parts: Ints) -> Rank:
    """A rank that has these `Participation.parts`, less its partners."""
    rank_sets, position, partner = parts
    taken = graph.taken
    part = np.searchsorted(rank_sets, rank_set[taken])

    rows_taken = draft.rows[taken]
    rows_taken["partner"] = np.where(partner == NONE, NONE, np.cumsum(partner != NONE) - 1)[part]
    rows_taken["type"][(rows_taken["type"] == OpType.SEND) & (position[part] == 1)] = OpType.RECEIVE
    for index in np.flatnonzero(rows_taken["matrix"] != NONE).tolist():
        rows_taken["bytes"][index] = draft.header.matrices[rows_taken["matrix"][index]][
            position[part[index]]
        ].sum()

    durations_ps = draft.duration_ps[taken]
    for index, statement in enumerate(taken.tolist() if draft.weights else ()):
        if weights := draft.weights.get(statement):
            weight = weights[position[part[index]]]
            if tags := draft.tags.get(statement):
                rows_taken["tag"][index] = tags[position[part[index]]]
            rows_taken["flops"][index] *= weight
            rows_taken["bytes"][index] = round(rows_taken["bytes"][index] * weight)
            if durations_ps[index] != NONE:
                durations_ps[index] = round(durations_ps[index] * weight)

    # Of the other statements nothing stays but joins, which share one more row.
    rows = blank_ops(len(rows_taken) + 1)
    rows[:-1], rows["type"][-1], rows["name"][-1] = rows_taken, OpType.HOST, len(draft.header.names)
    duration_ps = np.append(durations_ps, 0)
    row = np.searchsorted(taken, graph.statements)
    row[np.append(taken, NONE)[row] != graph.statements] = len(taken)
    ops = Graph(rows.take(row), graph.after_start, graph.after)
    return Rank(ops, duration_ps[row], np.empty(0, np.int32))
