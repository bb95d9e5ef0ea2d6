from libc.stdint cimport int64_t

from .changes cimport capacity_of, change_receiver, change_sender
from .events cimport LAST_LINE, LINE, NOBODY, TURN, Event
from .fixed cimport fine, floor_ps, larger, smaller, to_fine, wide
from .layout cimport Change
from .pools cimport Holder, give_back
from .ports cimport first_free, occupy
from .state cimport LOAD_BITS, Cost, Process, Receiver, Sender, Turns, World, post, refuse
from .tally cimport count_queue
from .transfer cimport charge_waiting, delivered, end_turns, sent
from .transfer cimport take_due, take_turns, trace


cdef int on_begin(World* world, Process* source) except -1 nogil:
    cdef Sender* sender = &source.sender
    cdef Holder* due = take_due(world, source)
    cdef Holder* holder
    cdef bint reads
    if due != NULL and sender.next == NULL:
        sender.busy_since_ps = world.now_ps
    while due != NULL:
        holder, due = due, due.next
        take_turns(sender, holder)
        reads = sender.costs[holder.transfer.cls].memory > 0
        line_up(&sender.reading if reads else &sender.others, holder)
    return await_turn(world, source) if sender.next == NULL else 0


cdef int on_turn(World* world, Process* source) except -1 nogil:
    cdef Sender* sender = &source.sender
    cdef Holder* holder = sender.next.first
    cdef const Cost* cost = &sender.costs[holder.transfer.cls]
    cdef Event* line
    # Reads are pipelined: one delays the next, and its own latency was paid in the start delay.
    if cost.memory:
        sender.memory_free_at = sender.turn_at + cost.memory
    cdef fine left_at = occupy(&sender.ports, sender.turn_at, cost.wire)
    cdef fine arrives_at = left_at + to_fine(world.lookahead_ps)
    holder.lines_left -= 1
    if holder.transfer.dst != NOBODY:
        line = post(
            world,
            source,
            LINE if holder.lines_left else LAST_LINE,
            holder.transfer.dst,
            floor_ps(arrives_at),
        )
        line.value = arrives_at
        line.transfer = holder.transfer
        if not holder.lines_left:
            line.begin_ps = holder.begin_ps
            trace(world, sender, holder, &line.path)
        world.lines_sent += 1
    sender.next.first = holder.next
    sender.next.count -= 1
    if holder.lines_left:
        line_up(sender.next, holder)
    else:
        sent(world, source, holder, left_at)
        end_turns(sender, holder)
        give_back(&world.holders, holder)
    return await_turn(world, source)


cdef void on_change(World* world, Process* source) noexcept nogil:
    cdef Sender* sender = &source.sender
    change_sender(world, source)
    sender.wire_sum = sender.memory_sum = 0
    retake_turns(sender, &sender.reading)
    retake_turns(sender, &sender.others)


cdef void retake_turns(Sender* sender, const Turns* turns) noexcept nogil:
    cdef const Holder* holder = turns.first
    for _ in range(turns.count):
        take_turns(sender, holder)
        holder = holder.next


cdef inline void line_up(Turns* turns, Holder* holder) noexcept nogil:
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


cdef inline wide work_served(const Change* rates, int64_t from_ps, wide to_ps) noexcept nogil:
    """By a receiver that is busy all that time, and whose last change in it was to `rates`."""
    cdef wide work = 0
    if rates == NULL:
        return (to_ps - from_ps) << LOAD_BITS
    while rates.time_ps > from_ps:
        work += larger(to_ps - rates.time_ps, 0) * capacity_of(rates)
        to_ps = smaller(to_ps, rates.time_ps)
        rates -= 1
    return work + (to_ps - from_ps) * capacity_of(rates)


cdef int on_line(World* world, Process* destination, Event* line) except -1 nogil:
    # Lossless and first-in first-out: departure is known on arrival, so no line is stored.
    cdef Receiver* receiver = &destination.receiver
    while floor_ps(larger(line.value, first_free(&receiver.ports))) >= receiver.change.time_ps:
        if receiver.change.time_ps >> 62:
            refuse(receiver.change.time_ps)
        change_receiver(world, destination)
    cdef const Cost* cost = &receiver.costs[line.transfer.cls]
    cdef fine at_memory = occupy(&receiver.ports, line.value, cost.wire)
    receiver.memory_free_at = larger(receiver.memory_free_at, at_memory) + cost.memory
    cdef fine waited = receiver.memory_free_at - cost.memory - cost.wire - line.value
    cdef wide queued = work_served(receiver.in_force, world.now_ps, world.now_ps + floor_ps(waited))
    count_queue(receiver, queued, world.now_ps)
    if line.kind == LAST_LINE:
        charge_waiting(world, cost, &line.transfer, &line.path, waited)
        delivered(
            world, destination, &line.transfer, line.begin_ps, &line.path, receiver.memory_free_at
        )
    return 0
