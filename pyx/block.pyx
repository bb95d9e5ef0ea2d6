"""The engine as Python sees it: a block of logical processes that runs one window at a time."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from .activity cimport note
from .events cimport EVERYBODY, LINE, Event, acquire, enqueue, free_queue, has_path, peek
from .fixed cimport ceil_ps
from .history cimport BINS, RESOURCES, sum_up
from .layout cimport Change, Class, Op, ProcessRow, Role, Row, Seat, Stage
from .loop cimport run
from .memory cimport unmap, zeroed
from .ops cimport log_width
from .pools cimport free_pool
from .process cimport close_process, open_process
from .state cimport LOAD_BITS, Cost, Feed, Outbox, Process, Tally, World
from .tally cimport enter_received, enter_sent

import numpy as np

from .program import NEVER
from .timings import MOST_CELLS, Record, Timings

# Between blocks an event takes a whole number of units, and leaves out a path that it does not use.
cdef enum:
    UNIT = 8
    PATH_UNITS = 9

assert sizeof(Event) == (12 + PATH_UNITS) * UNIT

NO_EVENTS = np.empty((0, UNIT), np.uint8)

cdef enum:  # the columns of the manifest, which counts units
    COUNT, FIRST, TOTAL, EARLIEST


cdef class Block:
    cdef World world
    cdef object program  # owns the arrays that `world` points into
    cdef const int64_t[::1] block_of
    cdef int64_t[:, ::1] manifest_view
    cdef readonly object manifest

    def __cinit__(self, program, edges, Py_ssize_t index, *, bint by_line, seed):
        cdef const ProcessRow[::1] processes = program.processes
        cdef const Op[::1] ops = program.ops
        cdef const int64_t[::1] jitters = program.jitters
        cdef const int32_t[::1] followers = program.followers
        cdef const int64_t[::1] durations_ps = program.durations_ps
        cdef const int32_t[::1] seat_of = program.seat_of
        cdef const Seat[::1] seats = program.seats
        cdef const Role[::1] roles = program.roles
        cdef const Stage[::1] stages = program.stages
        cdef const Row[::1] rows = program.rows
        cdef const Class[::1] classes = program.classes
        cdef const Change[::1] changes = program.changes
        cdef int32_t first = edges[index], end = edges[index + 1]
        if edges[0] or max(edges) != len(processes) or program.lookahead_ps <= 0:
            raise ValueError("the blocks must cover the Program's processes, and need a lookahead")
        self.block_of = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
        self.manifest = np.zeros((len(edges) - 1, 4), np.int64)
        self.manifest_view = self.manifest
        cdef World* world = &self.world
        cdef int32_t i
        self.program = program
        world.process_rows = &processes[0]
        world.ops = &ops[0]
        world.jitters = &jitters[0]
        world.followers = &followers[0]
        world.durations_ps = &durations_ps[0]
        world.seat_of = &seat_of[0]
        world.seats = &seats[0]
        world.roles = &roles[0]
        world.stages = &stages[0]
        world.rows = &rows[0]
        world.classes = &classes[0]
        world.class_count = len(classes)
        world.changes = &changes[0]
        world.cell_shift = ((program.first_nic - 1) // MOST_CELLS).bit_length()
        world.cells = ((program.first_nic - 1) >> world.cell_shift) + 1
        world.by_line = by_line
        world.seed = seed
        world.iterations = program.iterations
        world.stop_ps = program.stop_ps
        world.lookahead_ps = program.lookahead_ps
        world.block_of = &self.block_of[0]
        world.outboxes = <Outbox*>zeroed(len(edges) - 1, sizeof(Outbox))
        world.blocks = len(edges) - 1
        world.feeds = <Feed*>zeroed(len(processes), sizeof(Feed))
        world.total = len(processes)
        world.processes = <Process*>zeroed(end - first, sizeof(Process))
        world.costs = <Cost*>zeroed(2 * len(classes) * (end - first), sizeof(Cost))
        world.first = first
        world.count = end - first
        world.early_until_ps = world.stop_ps if len(edges) == 2 else -1
        for i in range(world.count):
            open_process(world, &world.processes[i], &processes[first + i])

    def __dealloc__(self):
        for i in range(self.world.count):
            close_process(&self.world.processes[i])
        for i in range(self.world.total):
            free(self.world.feeds[i].flows)
            free(self.world.feeds[i].place)
        for i in range(self.world.blocks):
            free(self.world.outboxes[i].events)
        free(self.world.outboxes)
        free(self.world.processes)
        free(self.world.costs)
        free(self.world.feeds)
        free_pool(&self.world.holders)
        free_pool(&self.world.lives)
        free_queue(&self.world.queue)

    @property
    def next_ps(self):
        cdef Event* event = peek(&self.world.queue)
        return NEVER if event == NULL else event.time_ps

    @property
    def progress(self):
        cdef World* world = &self.world
        return world.ops_ended, world.transfer_ends // 2, world.lines_sent, world.last_iteration

    def advance(self, int64_t end_ps, int64_t effort=1 << 18):
        with nogil:
            run(&self.world, end_ps, effort)
        return self.empty_outboxes()

    cdef empty_outboxes(self):
        cdef int64_t[:, ::1] manifest = self.manifest_view
        cdef int64_t total = 0, earliest_ps = self.next_ps, block, i, at = 0
        cdef Outbox* outbox
        for block in range(self.world.blocks):
            outbox = &self.world.outboxes[block]
            manifest[block, FIRST] = total
            for i in range(outbox.size):
                total += units_of(outbox.events[i].kind)
                earliest_ps = min(earliest_ps, outbox.events[i].time_ps)
            manifest[block, COUNT] = total - manifest[block, FIRST]
        outgoing = np.empty((total, UNIT), np.uint8) if total else NO_EVENTS
        cdef uint8_t[:, ::1] records
        if total:
            records = outgoing
        for block in range(self.world.blocks):
            outbox = &self.world.outboxes[block]
            manifest[block, TOTAL], manifest[block, EARLIEST] = total, earliest_ps
            for i in range(outbox.size):
                at += copy(&records[at, 0], &outbox.events[i])
            outbox.size = 0
        return outgoing

    def receive(self, const uint8_t[:, ::1] records not None):
        cdef World* world = &self.world
        cdef Event* event
        cdef int64_t at = 0
        while at < records.shape[0]:
            if records.shape[1] != UNIT or at + units_of(LINE) > records.shape[0] or (
                at + units_of((<const Event*>&records[at, 0]).kind) > records.shape[0]
            ):
                raise ValueError("these are not the events of a block")
            event = acquire(&world.queue)
            at += copy(event, <const Event*>&records[at, 0])
            event.next = NULL
            if event.target != EVERYBODY and not 0 <= event.target - world.first < world.count:
                raise ValueError("this event is for another block")
            enqueue(&world.queue, event)

    def finish(self):
        self.world.queue.runs.size = 0
        cdef World* world = &self.world
        return [take_timings(world, &world.processes[i]) for i in range(world.count)]


cdef inline int64_t units_of(int32_t kind) noexcept nogil:
    return sizeof(Event) // UNIT - (0 if has_path(kind) else PATH_UNITS)


cdef inline int64_t copy(void* target, const Event* event) noexcept nogil:
    if has_path(event.kind):  # with constant sizes, these are a few instructions
        memcpy(target, event, sizeof(Event))
    else:
        memcpy(target, event, units_of(LINE) * UNIT)
    return units_of(event.kind)


cdef take_timings(World* world, Process* process):
    """Move a process's log out, so that only one process's is ever held twice."""
    cdef int64_t iterations = process.iteration + 1, ops = process.row.ops, i
    spans, ends = np.empty((iterations, ops, 2), np.int64), np.empty(iterations, np.int64)
    cdef int64_t[:, :, ::1] span_view = spans
    cdef int64_t[::1] end_view = ends
    for i in range(iterations):
        memcpy(&span_view[i, 0, 0], &process.log[i * log_width(process)], 2 * ops * sizeof(int64_t))
        end_view[i] = process.log[(i + 1) * log_width(process) - 1]
    unmap(process.log, process.log_bytes)
    process.log, process.log_bytes, process.iteration = NULL, 0, -1
    cdef int64_t ports = process.row.ports
    traffic = totals(&process.sender.tally, ports) + totals(&process.receiver.tally, ports)
    return Timings(spans, ends, traffic, record_of(world, process))


cdef record_of(World* world, Process* process):
    cdef int64_t cells = world.cells, resource
    if process.activity.computing or process.activity.exchanging:
        note(process, world.stop_ps)
    enter_sent(process)
    enter_received(process)
    done, bytes_from = np.empty((<int>RESOURCES, BINS), np.int64), np.empty(cells, np.int64)
    cdef int64_t[::1] bytes_view = bytes_from
    memcpy(&bytes_view[0], process.receiver.bytes_from, cells * sizeof(int64_t))
    cdef int64_t[:, ::1] done_view = done
    for resource in range(<int>RESOURCES):
        sum_up(&process.history[resource], &done_view[resource, 0])
    return Record(
        process.path,
        process.path_ps,
        (process.activity.compute_ps, process.activity.overlapped_ps, process.activity.exposed_ps),
        (<int64_t>(process.receiver.deepest >> LOAD_BITS), process.receiver.deepest_at_ps),
        bytes_from,
        [process.history[resource].shift for resource in range(<int>RESOURCES)],
        done,
    )


cdef tuple totals(const Tally* tally, int64_t ports):
    return (
        tally.transfers,
        tally.bytes,
        <int64_t>ceil_ps(tally.wire // ports),
        <int64_t>ceil_ps(tally.memory),
    )
