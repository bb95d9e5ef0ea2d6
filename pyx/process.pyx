from libc.stdint cimport int64_t
from libc.stdlib cimport free

from .events cimport ITERATION
from .fixed cimport ceil_div, fine, larger, wide
from .layout cimport Class, ProcessRow
from .memory cimport unmap, zeroed
from .ports cimport Ports
from .state cimport Cost, OpState, Process, Stream, World, post


cdef int open_process(
    World* world, Process* process, const ProcessRow* row, int64_t classes
) except -1 nogil:
    cdef const Class* cls
    cdef Cost* costs
    cdef int64_t i
    process.id = world.first + (process - world.processes)
    process.iteration = process.sender.begin_ps = process.sender.finish_ps = -1
    process.streams = <Stream*>zeroed(row.streams, sizeof(Stream))
    process.row = row
    process.ops = <OpState*>zeroed(row.ops, sizeof(OpState))
    if process != world.processes and same_rates(row, process[-1].row):
        process.sender.costs = process[-1].sender.costs
    else:
        costs = &world.costs[2 * classes * (process - world.processes)]
        process.sender.costs = costs
        for i in range(classes):
            cls = &world.classes[i]
            costs[i] = cost_at(row, cls.send_wire, cls.send_memory)
            costs[classes + i] = cost_at(row, cls.receive_wire, cls.receive_memory)
    process.receiver.costs = process.sender.costs + classes
    open_ports(&process.sender.ports, row.ports, world.by_line)
    open_ports(&process.receiver.ports, row.ports, world.by_line)
    if row.ops:
        post(world, process, ITERATION, process.id, 0)
    return 0


cdef bint same_rates(const ProcessRow* a, const ProcessRow* b) noexcept nogil:
    return a.ports == b.ports and a.port_Bps == b.port_Bps and a.memory_Bps == b.memory_Bps


cdef Cost cost_at(const ProcessRow* rates, int64_t wire, int64_t memory) noexcept nogil:
    cdef wide scale = <wide>1_000_000_000_000 << 16  # from 2^-16 bytes and seconds to fine
    cdef Cost cost
    cost.wire = ceil_div(scale * wire, rates.port_Bps)
    cost.memory = ceil_div(scale * memory, rates.memory_Bps)
    cost.pace = larger(ceil_div(cost.wire, rates.ports), cost.memory)
    return cost


cdef int open_ports(Ports* ports, int64_t count, bint each) except -1 nogil:
    ports.count = count
    if each:
        ports.free_at = <fine*>zeroed(count, sizeof(fine))
    return 0


cdef void close_process(Process* process) noexcept nogil:
    cdef int64_t i
    if process.row != NULL:
        for i in range(process.row.streams):
            free(process.streams[i].ready.entries)
    free(process.streams)
    free(process.ops)
    free(process.ready.entries)
    free(process.parked.buckets)
    unmap(process.log, process.log_bytes)
    free(process.sender.waiting.entries)
    free(process.sender.active.entries)
    free(process.sender.ports.free_at)
    free(process.receiver.ports.free_at)
