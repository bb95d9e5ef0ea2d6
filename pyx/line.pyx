from .events cimport LAST_LINE, LINE, NOBODY, TURN, Event, release
from .fixed cimport fine, floor_ps, larger, to_fine
from .ports cimport first_free, occupy
from .state cimport Cost, Process, Receiver, Sender, Turns, World, post
from .transfer cimport delivered, sent, take_due


cdef int on_begin(World* world, Process* source) except -1 nogil:
    cdef Sender* sender = &source.sender
    cdef Event* due = take_due(world, source)
    cdef Event* holder
    cdef bint reads
    while due != NULL:
        holder, due = due, due.next
        reads = sender.costs[holder.transfer.cls].memory > 0
        line_up(&sender.reading if reads else &sender.others, holder)
    return await_turn(world, source) if sender.next == NULL else 0


cdef int on_turn(World* world, Process* source) except -1 nogil:
    cdef Sender* sender = &source.sender
    cdef Event* holder = sender.next.first
    cdef const Cost* cost = &sender.costs[holder.transfer.cls]
    cdef Event* line
    # Reads are pipelined: one delays the next, and its own latency was paid in the start delay.
    if cost.memory:
        sender.memory_free_at = sender.turn_at + cost.memory
    cdef fine left_at = occupy(&sender.ports, sender.turn_at, cost.wire)
    cdef fine arrives_at = left_at + to_fine(world.lookahead_ps)
    holder.value -= 1
    if holder.transfer.dst != NOBODY:
        line = post(
            world,
            source,
            LINE if holder.value else LAST_LINE,
            holder.transfer.dst,
            floor_ps(arrives_at),
        )
        line.value = arrives_at
        line.transfer = holder.transfer
        world.bytes_carried += world.classes[holder.transfer.cls].line_bytes
    sender.next.first = holder.next
    sender.next.count -= 1
    if holder.value:
        line_up(sender.next, holder)
    else:
        sent(world, source, &holder.transfer, left_at)
        release(&world.queue, holder)
    return await_turn(world, source)


cdef inline void line_up(Turns* turns, Event* holder) noexcept nogil:
    if turns.count:
        turns.last.next = holder
    else:
        turns.first = holder
    turns.last = holder
    turns.count += 1


cdef inline int await_turn(World* world, Process* source) except -1 nogil:
    """Choose the next line. It is read only when a port is free, so nothing queues at a sender.

    Every transfer has one turn a round. Those that read nothing have theirs spread through the
    round: in a bunch they would idle the memory, and the reads after them would idle the ports.
    """
    cdef Sender* sender = &source.sender
    cdef fine ready_at = larger(to_fine(world.now_ps), first_free(&sender.ports))
    if sender.others.count and sender.credit >= sender.reading.count:
        sender.next = &sender.others
        sender.credit -= sender.reading.count
    elif sender.reading.count:
        sender.next = &sender.reading
        sender.credit = sender.credit + sender.others.count if sender.others.count else 0
        ready_at = larger(ready_at, sender.memory_free_at)
    else:
        sender.next = NULL
        return 0
    sender.turn_at = larger(sender.turn_at, ready_at)
    post(world, source, TURN, source.id, floor_ps(sender.turn_at))
    return 0


cdef int on_line(World* world, Process* destination, const Event* line) except -1 nogil:
    # Lossless and first-in first-out: departure is known on arrival, so no line is stored.
    cdef Receiver* receiver = &destination.receiver
    cdef const Cost* cost = &receiver.costs[line.transfer.cls]
    cdef fine at_memory = occupy(&receiver.ports, line.value, cost.wire)
    receiver.memory_free_at = larger(receiver.memory_free_at, at_memory) + cost.memory
    if line.kind == LAST_LINE:
        delivered(world, destination, &line.transfer, receiver.memory_free_at)
    return 0
