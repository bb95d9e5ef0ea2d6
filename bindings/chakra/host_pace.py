"""The host's time in a PyTorch capture, less what it spent blocked on the recorded GPU."""

import re

import numpy as np

from simcore.bindings.chakra.trace import Trace
from simcore.model.arrays import Ints
from simcore.model.operations import OpType

_FULL_QUEUE = 512  # kernels and copies; CUDA queues about a thousand commands, events included
_COPY_OUT, _PAGEABLE = re.compile(rb"Memcpy DtoH"), re.compile(rb"Memcpy DtoH.*Pageable")
_ITEM = re.compile(rb"_local_scalar_dense")  # copies into pinned memory, and synchronises


def paced(trace: Trace, types: Ints, duration_ps: Ints) -> tuple[Ints, Ints]:
    """The durations, and rows of (waiter, awaited) by which a blocked host waits for the GPU."""
    by_id = np.argsort(trace.nodes["id"])  # like all below: places in id order
    name, on_host = trace.nodes["name"][by_id], types[by_id] == OpType.HOST
    hosts, launches = np.flatnonzero(on_host), np.flatnonzero(~on_host)
    kept_ps = duration_ps[by_id]

    def named(pattern: re.Pattern[bytes], among: Ints) -> Ints:
        texts = trace.tables.names.texts
        found = [index for index in np.unique(name[among]).tolist() if pattern.search(texts[index])]
        return among[np.isin(name[among], found)]

    def launchers(pattern: re.Pattern[bytes]) -> Ints:
        """As indices into `hosts`."""
        before = np.searchsorted(hosts, named(pattern, launches)) - 1
        return before[before >= 0]

    items = np.intersect1d(launchers(_COPY_OUT), np.searchsorted(hosts, named(_ITEM, hosts)))
    blocked = np.union1d(launchers(_PAGEABLE), items)
    kept_ps[hosts[blocked]] = 0
    resumed = hosts[blocked[blocked + 1 < len(hosts)] + 1]
    awaited = np.searchsorted(launches, resumed) - 1
    edges = np.column_stack([resumed, launches[awaited]])[awaited >= 0]

    # With a full queue an operator lasts as long as a kernel does. Its quickest call is its own.
    host_us = np.cumsum(trace.nodes["duration_micros"][by_id] * on_host, dtype=float)
    gpu_us = trace.nodes["duration_micros"][by_id][launches].astype(float)
    busy_us = np.cumsum(gpu_us)
    end_us = busy_us + np.maximum.accumulate(host_us[launches] - busy_us + gpu_us)
    backlog = np.searchsorted(launches, hosts) - np.searchsorted(end_us, host_us[hosts], "right")
    quickest_ps = np.full(len(trace.tables.names.texts), np.iinfo(np.int64).max)
    np.minimum.at(quickest_ps, name[hosts], kept_ps[hosts])
    held = hosts[backlog >= _FULL_QUEUE]
    kept_ps[held] = quickest_ps[name[held]]
    return kept_ps[np.argsort(by_id)], by_id.take(edges)
