"""The engine as Python sees it: a block of logical processes that runs one window at a time."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from .events cimport EVERYBODY, Event, acquire, enqueue, free_queue, peek, release
from .fixed cimport ceil_ps
from .layout cimport Class, Op, ProcessRow, Row, Seat, Stage
from .loop cimport run
from .memory cimport zeroed
from .ops cimport log_width
from .process cimport close_process, open_process
from .state cimport Feed, Process, Tally, World

import numpy as np

from .timings import TRAFFIC, Timings

NEVER = 2**63 - 1


cdef class Block:
    cdef World world
    cdef object program  # owns the arrays that `world` points into

    def __cinit__(self, program, int32_t first, int32_t end, *, bint by_line, seed):
        cdef const ProcessRow[::1] processes = program.processes
        cdef const Op[::1] ops = program.ops
        cdef const int32_t[::1] followers = program.followers
        cdef const int64_t[::1] durations_ps = program.durations_ps
        cdef const int32_t[::1] seat_of = program.seat_of
        cdef const Seat[::1] seats = program.seats
        cdef const Stage[::1] stages = program.stages
        cdef const Row[::1] rows = program.rows
        cdef const Class[::1] classes = program.classes
        if not 0 <= first <= end <= len(processes) or program.lookahead_ps <= 0:
            raise ValueError("a block needs a range of the Program's processes, and a lookahead")
        cdef World* world = &self.world
        cdef int32_t i
        self.program = program
        world.ops = &ops[0]
        world.followers = &followers[0]
        world.durations_ps = &durations_ps[0]
        world.seat_of = &seat_of[0]
        world.seats = &seats[0]
        world.stages = &stages[0]
        world.rows = &rows[0]
        world.classes = &classes[0]
        world.pull = program.pull
        world.by_line = by_line
        world.seed = seed
        world.iterations = program.iterations
        world.stop_ps = program.stop_ps
        world.lookahead_ps = program.lookahead_ps
        world.feeds = <Feed*>zeroed(len(processes), sizeof(Feed))
        world.total = len(processes)
        world.processes = <Process*>zeroed(end - first, sizeof(Process))
        world.first = first
        world.count = end - first
        for i in range(world.count):
            open_process(world, &world.processes[i], &processes[first + i], len(classes))

    def __dealloc__(self):
        for i in range(self.world.count):
            close_process(&self.world.processes[i])
        for i in range(self.world.total):
            free(self.world.feeds[i].flows)
            free(self.world.feeds[i].place)
        free(self.world.processes)
        free(self.world.feeds)
        free_queue(&self.world.queue)

    @property
    def next_ps(self):
        cdef Event* event = peek(&self.world.queue)
        return NEVER if event == NULL else event.time_ps

    @property
    def progress(self):
        return self.world.ops_ended, <double>self.world.bytes_carried, self.world.last_iteration

    def advance(self, int64_t end_ps, int64_t effort=1 << 18):
        cdef World* world = &self.world
        with nogil:
            run(world, end_ps, effort)
        cdef Event* event = world.outbox
        cdef Py_ssize_t count = 0
        while event != NULL:
            count += 1
            event = event.next
        outgoing = np.empty((count, sizeof(Event)), np.uint8)
        cdef uint8_t[:, ::1] records = outgoing
        while count:
            count -= 1
            event = world.outbox
            world.outbox = event.next
            event.next = NULL
            memcpy(&records[count, 0], event, sizeof(Event))
            release(&world.queue, event)
        return outgoing

    def receive(self, const uint8_t[:, ::1] records not None):
        cdef World* world = &self.world
        cdef Event* event
        if records.shape[1] != sizeof(Event):
            raise ValueError("these are not the events of a block")
        for i in range(records.shape[0]):
            event = acquire(&world.queue)
            memcpy(event, &records[i, 0], sizeof(Event))
            if event.target == EVERYBODY or 0 <= event.target - world.first < world.count:
                enqueue(&world.queue, event)
            else:
                release(&world.queue, event)

    def finish(self):
        self.world.queue.runs.size = 0
        return [take_timings(&self.world.processes[i]) for i in range(self.world.count)]


cdef take_timings(Process* process):
    """Move a process's log out, so that only one process's is ever held twice."""
    cdef int64_t iterations = process.iteration + 1, ops = process.row.ops, i
    spans, ends = np.empty((iterations, ops, 2), np.int64), np.empty(iterations, np.int64)
    cdef int64_t[:, :, ::1] span_view = spans
    cdef int64_t[::1] end_view = ends
    for i in range(iterations):
        memcpy(&span_view[i, 0, 0], &process.log[i * log_width(process)], 2 * ops * sizeof(int64_t))
        end_view[i] = process.log[(i + 1) * log_width(process) - 1]
    free(process.log)
    process.log = NULL
    process.iteration = -1
    traffic = (
        totals(&process.sender.tally, process.row.ports)
        + totals(&process.receiver.tally, process.row.ports)
    )
    return Timings(spans, ends, np.array(traffic, TRAFFIC))


cdef tuple totals(const Tally* tally, int64_t ports):
    return (
        tally.transfers,
        tally.bytes,
        <int64_t>ceil_ps(tally.wire // ports),
        <int64_t>ceil_ps(tally.memory),
    )
