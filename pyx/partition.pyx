"""The engine as Python sees it: a partition of the logical processes, run one window at a time."""

from libc.stdlib cimport free
from libc.string cimport memcmp, memcpy, memset

import numpy as np

from .program import NEVER, dtype_of
from .program import FlowRecord as FlowRow
from .timings import LinkTimings, Record, Timings, cell_shift

include "kernel/fixed.pyx"
include "kernel/memory.pyx"
include "kernel/heap.pyx"
include "kernel/pool.pyx"
include "kernel/random.pyx"
include "kernel/queue.pyx"
include "kernel/loop.pyx"
include "kernel/rewind.pyx"
include "stats/critical_path.pyx"
include "stats/utilisation.pyx"
include "stats/activity.pyx"
include "stats/tape.pyx"
include "stats/tally.pyx"
include "stats/counters.pyx"
include "stats/meter.pyx"
include "program_binding.pyx"
include "events.pyx"
include "fabric/transport.pyx"
include "fabric/costs.pyx"
include "fabric/claims.pyx"
include "fabric/endpoint.pyx"
include "fabric/ports.pyx"
include "fabric/line.pyx"
include "fabric/backlog.pyx"
include "fabric/flows.pyx"
include "fabric/rate.pyx"
include "links/route.pyx"
include "links/passage.pyx"
include "links/link.pyx"
include "links/stripe.pyx"
include "links/credits.pyx"
include "links/fluid_queue.pyx"
include "links/source.pyx"
include "links/subflow.pyx"
include "links/region.pyx"
include "links/readout.pyx"
include "workload/unexpected.pyx"
include "workload/operations.pyx"
include "workload/collectives.pyx"
include "workload/held.pyx"
include "shortcuts/pattern.pyx"
include "shortcuts/solution.pyx"
include "shortcuts/cache.pyx"
include "shortcuts/ring.pyx"
include "shortcuts/sandbox.pyx"
include "shortcuts/batch.pyx"
include "shortcuts/catalogue.pyx"
include "shortcuts/period.pyx"
include "shortcuts/lone.pyx"
include "state.pyx"

cdef object NO_EVENTS = np.empty(0, np.uint8)

cdef enum:  # the columns of the send counts
    COUNT, FIRST, TOTAL, EARLIEST


cdef class Partition:
    cdef State state
    cdef object program  # owns the arrays that `state` points into
    cdef const int64_t[::1] partition_of
    cdef int64_t[:, ::1] counts_view
    cdef readonly object send_counts

    def __cinit__(
        self, program, edges, Py_ssize_t index, *, bint by_line, seed, bint shortcuts=True
    ):
        cdef State* state = &self.state
        cdef Kernel* kernel = &state.kernel
        cdef int32_t first = edges[index], end = edges[index + 1]
        if edges[0] or max(edges) != len(program.processes) or program.lookahead_ps <= 0:
            raise ValueError("partitions must cover the Program's processes, and need a lookahead")
        if program.copies > 1 and (by_line or len(edges) > 2):
            raise ValueError("a folded Program needs the rate transport and a single partition")
        if len(program.links) and len(edges) > 2:
            raise ValueError("a Program with links needs a single partition")
        self.program = program
        bind_program(&state.program, program)
        self.partition_of = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
        self.counts_view = self.send_counts = np.zeros((len(edges) - 1, 4), np.int64)

        state.processes = <LogicalProcess*>zeroed(end - first, sizeof(LogicalProcess))
        kernel.total, kernel.first, kernel.count = len(program.processes), first, end - first
        kernel.partitions, kernel.partition_of = len(edges) - 1, &self.partition_of[0]
        kernel.lookahead_ps = program.lookahead_ps
        kernel.direct_until_ps = program.stop_ps if kernel.partitions == 1 else -1
        open_kernel(kernel)
        define_events(kernel)
        self.open_processes(0 if program.copies > 1 else cell_shift(program.first_nic))
        open_workload(state, seed)
        open_fabric(state, by_line, shortcuts)

    cdef open_processes(self, int64_t shift):
        cdef LogicalProcess* process
        for i in range(self.state.kernel.count):
            process = &self.state.processes[i]
            process.id = self.state.kernel.first + i
            process.spec = &self.state.program.processes[process.id]
            degraded = has_changes(&self.state.program, process.spec)
            degraded |= self.state.program.links_count > 0  # a sender may stall
            open_stats(&process.stats, process.spec.ports, degraded, shift)

    def __dealloc__(self):
        close_state(&self.state)

    @property
    def next_ps(self):
        cdef Event* event = peek(&self.state.kernel.queue)
        return NEVER if event == NULL else event.time_ps

    @property
    def progress(self):
        cdef Progress* done = &self.state.progress
        lines = done.lines_sent + int(done.fluid_lines)
        return done.ops_ended, done.transfer_ends // 2, lines, done.last_iteration

    @property
    def ambiguous(self):
        return self.state.fabric.ambiguous

    @property
    def shortcuts_taken(self):
        return self.state.shortcuts.taken

    def advance(self, int64_t end_ps, int64_t work_budget=1 << 18):
        with nogil:
            run(&self.state.kernel, &self.state, end_ps, work_budget)
        if self.next_ps > self.state.program.stop_ps:
            release_all(&self.state)
        return self.empty_outboxes()

    cdef empty_outboxes(self):
        cdef Kernel* kernel = &self.state.kernel
        cdef int64_t[:, ::1] counts = self.counts_view
        cdef int64_t total = 0, earliest_ps = self.next_ps, i
        cdef Outbox* outbox
        for i in range(kernel.partitions):
            outbox = &kernel.outboxes[i]
            counts[i, COUNT], counts[i, FIRST] = outbox.size, total
            total += outbox.size
            if outbox.size:
                earliest_ps = min(earliest_ps, outbox.earliest_ps)
        for i in range(kernel.partitions):
            counts[i, TOTAL], counts[i, EARLIEST] = total, earliest_ps
        if not total:
            return NO_EVENTS
        outgoing = np.empty(total, np.uint8)
        cdef unsigned char[::1] records = outgoing
        for i in range(kernel.partitions):
            outbox = &kernel.outboxes[i]
            if outbox.size:
                memcpy(&records[counts[i, FIRST]], outbox.records, outbox.size)
            outbox.size = 0
        return outgoing

    def receive(self, const unsigned char[::1] records not None):
        receive_events(&self.state.kernel, <const char*>&records[0], len(records))

    def finish(self):
        self.state.kernel.queue.runs.size = 0
        return [self.take_timings(&self.state.processes[i]) for i in range(self.state.kernel.count)]

    def link_timings(self, int64_t end_ps):
        return read_links(&self.state, end_ps)

    cdef take_timings(self, LogicalProcess* process):
        cdef Stats* stats = &process.stats
        flush_stats(stats, self.state.program.stop_ps)
        traffic = traffic_of(&stats.sent, stats.ports) + traffic_of(&stats.received, stats.ports)
        return Timings(*take_log(process), traffic, record_of(stats))


cdef record_of(Stats* stats):
    done = np.empty((<int>RESOURCES, BINS), np.int64)
    cdef int64_t[:, ::1] done_view = done
    cdef int resource
    for resource in range(<int>RESOURCES):
        sum_bins(&stats.resources[resource], &done_view[resource, 0])
    cdef Activity* activity = &stats.activity
    return Record(
        path=activity.path,
        path_ps=activity.path_ps,
        activity_ps=(activity.compute_ps, activity.overlapped_ps, activity.exposed_ps),
        queue_ps=(<int64_t>(stats.deepest >> LOAD_BITS), stats.deepest_at_ps),
        bytes_from=sums_of(&stats.bytes_from),
        shifts=[stats.resources[resource].shift for resource in range(<int>RESOURCES)],
        busy_ps=done,
    )


cdef sums_of(const Tally* tally):
    sums = np.empty((2, tally.size), np.int64)
    cdef int64_t[:, ::1] view = sums
    cdef int32_t i, count = 0
    for i in range(tally.capacity):
        if tally.sums[i].key:
            view[0, count], view[1, count] = tally.sums[i].key - 1, tally.sums[i].amount
            count += 1
    return sums


cdef tuple traffic_of(const Counters* counters, int64_t ports):
    cdef int64_t port_ps = ceil_ps(counters.wire // ports), memory_ps = ceil_ps(counters.memory)
    return counters.transfers, counters.bytes, port_ps, memory_ps
