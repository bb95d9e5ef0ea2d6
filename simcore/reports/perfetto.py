"""A run in the JSON Trace Event Format, which Perfetto opens: a process for each GPU."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count

import numpy as np

from simcore.errors import CodedWarning
from simcore.model.operations import NONE, OpType
from simcore.reports.spans import Span, Spans
from simcore.results.links import Links

OPENING = '{"otherData":{"generator":"simcore",'

_MOST_LINKS = 4096


class _StreamTracks:
    """The tracks of one stream. Perfetto takes no slices that overlap in part on one track."""

    def __init__(self) -> None:
        self.tids: list[int] = []
        self._free: list[int] = []
        self._busy: list[tuple[int, int]] = []  # until when, and which

    def place(self, start_ps: int, end_ps: int, unused: Iterator[int]) -> int:
        """The first track that is free. Slices come in the order of their starts."""
        while self._busy and self._busy[0][0] <= start_ps:
            heappush(self._free, heappop(self._busy)[1])
        if self._free:
            tid = heappop(self._free)
        else:
            self.tids.append(tid := next(unused))
        heappush(self._busy, (end_ps, tid))
        return tid


def text(spans: Spans) -> Iterator[str]:
    result = spans.result
    about = {"pod": result.pod.name, "workload": result.workload.name} | {
        key: getattr(result, key) for key in ("mode", "engine", "seed", "digest")
    }
    events = _events(spans)
    yield f'{OPENING}{json.dumps(about)[1:]},"displayTimeUnit":"ns","traceEvents":['
    yield next(events).removeprefix(",")
    yield from events
    yield "\n]}\n"


def caveats(spans: Spans) -> Iterator[CodedWarning]:
    """Once `text` has been read."""
    return spans.warnings("are cut there and marked")


def _events(spans: Spans) -> Iterator[str]:
    """Every event begins with a comma."""
    result = spans.result
    # Perfetto takes the id 0 for the idle task, and wants each thread's id to be its own.
    unused = count(result.pod.gpu_total + 1)
    names, types = list(map(json.dumps, result.workload.names)), [kind.label for kind in OpType]
    streams = [*result.workload.streams, "host", "no stream"]
    stop_ps, busy = result.sim_time_ps, result.bottlenecks.busy
    times_us = list(map(str, [0, *result.bottlenecks.bin_end_us.round(3).tolist()]))
    sample = '"ts":%s,"args":{' + ",".join(f'"{key}":%s' for key in busy) + "}"

    def slice_of(span: Span) -> str:
        iteration, op, name, kind, stream, size, peer, start_ps, end_ps = span
        args = f'"iteration":{iteration},"op":{op}'
        args += "" if size == NONE else f',"bytes":{size}'
        args += "" if peer == NONE else f',"peer_rank":{peer}'
        if end_ps < 0:
            args, end_ps = args + ',"unfinished":true', stop_ps
        if stream == NONE:
            stream = len(streams) - 1 - (types[kind] == "host")
        tid = tracks[stream].place(start_ps, end_ps, unused)
        # Perfetto counts nanoseconds. Rounding the ends, not the duration, keeps their order.
        start_ns, end_ns = start_ps // 1000, end_ps // 1000
        return (
            f',\n{{"ph":"X","pid":{pid},"tid":{tid},"name":{names[name]},"cat":"{types[kind]}",'
            f'"ts":{start_ns / 1000},"dur":{(end_ns - start_ns) / 1000},"args":{{{args}}}}}'
        )

    for rank, gpu in enumerate(result.mapping):
        pid, tracks = gpu + 1, defaultdict[int, _StreamTracks](_StreamTracks)
        yield _label("process", pid, pid, f"GPU {gpu} (rank {rank})", gpu)
        for piece in spans.of(rank):
            yield "".join(map(slice_of, piece))
        order = count()
        for stream in sorted(tracks):
            for number, tid in enumerate(tracks[stream].tids, 1):
                label = f"{streams[stream]} ({number})" if number > 1 else streams[stream]
                yield _label("thread", pid, tid, label, next(order))
        percents = ([*(100 * shares[rank]).round(1).tolist(), 0] for shares in busy.values())
        counter = f',\n{{"ph":"C","pid":{pid},"tid":{pid},"name":"busy %%",{sample}}}'
        yield "".join(counter % values for values in zip(times_us, *percents, strict=True))
    if links := result.bottlenecks.links:
        yield from _link_events(links, next(unused))


def _link_events(links: Links, pid: int) -> Iterator[str]:
    """A process with counters for the most loaded links. One stands for those simulated as one."""
    yield _label("process", pid, pid, "Links", pid)
    _, first, counts = np.unique(links.recording.part_of, return_index=True, return_counts=True)
    load = (links.utilisation + links.stalled)[first]
    history, times_us = links.over_time(), [0, *links.bin_end_us.round(3).tolist()]
    units = {
        "utilisation": ("busy %", 100),
        "stalled": ("no credit %", 100),
        "queue_B": ("queue B", 1),
    }
    names: Counter[str] = Counter()
    for index in np.sort(np.argsort(-load, kind="stable")[:_MOST_LINKS]).tolist():
        link, name = int(first[index]), links.name_of(int(first[index]))
        names[name] += 1
        name += f" #{names[name]}" * (names[name] > 1)
        name += f" (and {counts[index] - 1} alike)" * bool(counts[index] > 1)
        for key, (unit, scale) in units.items():
            values = np.append((history[key][link] * scale).round(1), 0)
            if not values.any():
                continue
            changes = np.flatnonzero(np.diff(values, prepend=np.nan))
            yield "".join(
                _event(ph="C", pid=pid, name=name, ts=times_us[at], args={unit: values.item(at)})
                for at in changes
            )


def _label(kind: str, pid: int, tid: int, name: str, order: int) -> str:
    return "".join(
        _event(ph="M", pid=pid, tid=tid, name=f"{kind}_{key}", args={key: value})
        for key, value in (("name", name), ("sort_index", order))
    )


def _event(**fields: object) -> str:
    return ",\n" + json.dumps(fields, separators=(",", ":"))
