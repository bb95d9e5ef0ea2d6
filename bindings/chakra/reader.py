"""Reads a set of files into one workload, holding one file at a time."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from simcore.bindings.chakra.dependencies import link, stated_edges
from simcore.bindings.chakra.fileset import FileSet
from simcore.bindings.chakra.groups import Groups
from simcore.bindings.chakra.host_pace import paced
from simcore.bindings.chakra.operations import durations, operations, peers
from simcore.bindings.chakra.origin import TracedWorkload, difference
from simcore.bindings.chakra.pytorch import inferred_edges
from simcore.bindings.chakra.restore import Restorer
from simcore.bindings.chakra.trace import Producer, Tables, Trace, read_rank
from simcore.bindings.warning_counts import WarningKind, counted_warnings
from simcore.errors import InputError, LimitError, option
from simcore.limits import MAX_BYTES, MAX_DISTINCT_OPS
from simcore.model.arrays import Ints
from simcore.model.operations import Graph, OpType, Rank, share_rows
from simcore.model.reading import Reading
from simcore.model.workload import Workload

MAX_ELEMENT_BYTES = 16
DEFAULT_ELEMENT_BYTES = 2  # bf16 or fp16

_ELEMENTS = WarningKind(
    "TRACE_ELEMENT_BYTES_ASSUMED",
    "STG states sizes in elements, and each is taken as 16 bits. "
    "For another type give {option}, such as 1 for fp8 or 4 for fp32.",
)
_NOT_ELEMENTS = WarningKind(
    "TRACE_ELEMENT_BYTES_IGNORED",
    "{option} is ignored, because this trace states its sizes in bytes.",
)
_ALONE = WarningKind(
    "TRACE_ONE_RANK",
    "The trace has collectives but only one rank's file: if it had peers they are missing, "
    "and nothing crosses the fabric.",
)
_MIXED = WarningKind(
    "TRACE_MIXED_RUNS", "{file} may be from another run: its {key} is not rank 0's."
)
_IDLE = WarningKind(
    "TRACE_IDLE_RANKS",
    "Files with a header and no node, perhaps truncated, are idle ranks ({count:,} in all).",
)


def read_set(files: FileSet, reading: Reading) -> Workload:
    element_bytes = reading.element_bytes
    if element_bytes is not None and element_bytes not in range(1, MAX_ELEMENT_BYTES + 1):
        raise InputError(
            f"{option('element_bytes')} is {element_bytes!r}, not a whole number from 1 to "
            f"{MAX_ELEMENT_BYTES}.",
            "Give the width of one element, such as 2 for bf16.",
        )
    tables = Tables()
    traces = _traces(files, tables)
    first = next(traces)
    restorer = Restorer(first.header, files) if first.header else None
    groups = Groups(files, tables, exported=bool(restorer))
    traces = chain(iter([first]), traces)
    del first  # one file at a time
    per_rank = share_rows(_rank(trace, files, groups, restorer, reading) for trace in traces)
    members = groups.members()  # so the size of an all_gather is known only after the last file
    if not restorer:
        per_rank = _gathered(per_rank, np.array([len(group) for group in members]), files)
    workload = TracedWorkload(
        files=files.files,
        name=files.name,
        format="chakra",
        per_rank=per_rank,
        names=tuple(
            name.decode(errors="replace").replace("\0", " ") for name in tables.names.texts
        ),
        streams=tuple(tables.streams),
        groups=members,
        warnings=counted_warnings(tables.warnings),
    )
    return restorer.workload(workload) if restorer else workload


def _traces(files: FileSet, tables: Tables) -> Iterator[Trace]:
    """Each rank's file in turn, with the checks that span them."""
    producers, nodes, mixed = [], 0, False
    for rank, path in enumerate(files.files):
        trace = read_rank(path, rank, tables)
        producers.append(trace.producer)
        nodes += len(trace)
        if trace.producer is not producers[0]:
            raise InputError(
                f"{path}: rank {rank}'s file is from {trace.producer.value}, "
                f"but rank 0's is from {producers[0].value}.",
                "Keep the files of one run in a folder.",
            )
        if not rank:
            first = trace.stated
        if (key := difference(first, trace.stated)) and key != "time":  # a host's clock may be off
            raise InputError(
                f"{path} is from another run: its {key} is not rank 0's.",
                "Keep the files of one run in a folder.",
            )
        if key and not mixed:
            mixed = True
            tables.warnings[_MIXED.with_params(file=path.name, key=key)] += 1
        if nodes > MAX_DISTINCT_OPS:
            raise LimitError(
                f"{path}: ranks 0 to {rank} have over the limit of {MAX_DISTINCT_OPS:,} nodes.",
                "Trace fewer steps.",
            )
        tables.warnings[_IDLE] += not (len(trace) or trace.header)
        yield trace
    if not nodes and producers[0] is not Producer.SIMCORE:
        raise InputError(
            f"{files.files[0]}: no rank's file holds a node; they are truncated or empty.",
            "Copy or generate the trace again.",
        )


def _rank(
    trace: Trace,
    files: FileSet,
    groups: Groups,
    restorer: Restorer | None,
    reading: Reading,
) -> Rank:
    warnings, element_bytes = trace.tables.warnings, reading.element_bytes
    counts_elements = trace.producer is Producer.STG
    if counts_elements != bool(element_bytes):
        kind = _ELEMENTS if counts_elements else _NOT_ELEMENTS
        template = kind.template.format(option=option("element_bytes"))
        warnings[WarningKind(kind.code, template)] += 1

    width = int(element_bytes or DEFAULT_ELEMENT_BYTES) if counts_elements else 1
    ops = operations(trace, width)
    edges, duration_ps = stated_edges(trace), durations(trace, ops, host_pace=reading.host_pace)
    if trace.producer is Producer.PYTORCH:
        inferred = inferred_edges(trace, ops)
        duration_ps, blocking = paced(trace, ops["type"], duration_ps)
        edges = np.concatenate([edges, inferred, blocking])
    elif not reading.host_pace:
        message = f"{files.name} is no PyTorch capture, so {option('host_pace', False)} does not"
        raise InputError(f"{message} apply.", "Leave it out.")
    collectives = ops["type"] >= OpType.ALL_REDUCE
    partners = _number_partners(trace, files, ops)
    rank = Rank(link(ops, edges, trace.tables), duration_ps, partners)
    if restorer:
        return restorer.rank(trace, rank, groups.listed(trace, collectives))
    groups.observe(trace, collectives)
    warnings[_ALONE] += len(files.files) == 1 and bool(collectives.any())
    return rank


def _number_partners(trace: Trace, files: FileSet, ops: NDArray[np.void]) -> NDArray[np.int32]:
    """Fill in `partner`, numbered by first use so that ranks in other groups get equal rows."""
    peer = peers(trace, ops["type"])
    if peer.max(initial=0) >= len(files.files):
        last = int(peer.max())
        files.require(last + 1, f"{trace.describe(int(peer.argmax()))} has the peer {last}")
    communicates = ops["type"] >= OpType.SEND
    keys = np.where(peer >= 0, ~peer, trace.nodes["group"])[communicates]
    distinct, first, which = np.unique(keys, return_index=True, return_inverse=True)
    by_first_use = np.argsort(first)
    ops["partner"][communicates] = np.argsort(by_first_use)[which]
    return np.array(np.maximum(distinct, ~distinct)[by_first_use], np.int32)


def _gathered(ranks: tuple[Rank, ...], group_sizes: Ints, files: FileSet) -> tuple[Rank, ...]:
    """Chakra states one shard of an all_gather, and simcore the gathered buffer."""
    users = defaultdict(list)
    for index, rank in enumerate(ranks):
        users[rank.graph].append(index)
    done = list(ranks)
    for graph, indexes in users.items():
        gathers = np.flatnonzero(graph.ops["type"] == OpType.ALL_GATHER)
        shards, partner = graph.ops["bytes"][gathers], graph.ops["partner"][gathers]
        scaled: dict[bytes, Graph] = {}
        for index in indexes:
            sizes = shards * group_sizes[ranks[index].partners[partner]]
            if sizes.max(initial=0) > MAX_BYTES:
                raise LimitError(
                    f"{files.files[index]}: an all_gather gathers more than the limit of "
                    f"{MAX_BYTES:,} bytes.",
                    "Check its comm_size, which is one rank's shard.",
                )
            if (key := sizes.tobytes()) not in scaled:
                scaled[key] = replace(graph, ops=graph.ops.copy()) if scaled else graph
                scaled[key].ops["bytes"][gathers] = sizes
            done[index] = replace(ranks[index], graph=scaled[key])
    return tuple(done)
