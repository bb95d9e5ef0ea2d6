# The receiver of the rate engine is a first-in first-out queue of work. A sender's notices come as
# LEAVE, FASTER, SLOWER, JOIN, so no flow is ever paired with a period that it did not have.
from libc.stdint cimport int32_t, int64_t

from .events cimport Path, Transfer
from .fixed cimport FRACTION, fine, larger, scaled, to_fine, wide
from .layout cimport Change
from .memory cimport resized, zeroed
from .state cimport LOAD_BITS, Backlog, Cost, Feed, Flow, Process, Receiver, Work, World
from .tally cimport count_queue
from .transfer cimport charge_waiting, delivered


cdef inline Work work_of(const World* world, const Receiver* receiver, int32_t cls) noexcept nogil:
    """What one line of a class brings.

    Capacities are stated for plain lines. Where memory limits those, a protocol's line is less
    work there and no less on the wire, and that surplus counts at ports that a change can slow.
    """
    cdef const Cost* cost = &receiver.nominal[cls]
    if receiver.in_force == NULL or not world.classes[cls].port_surplus:
        return Work(cost.pace, 0)
    return Work(cost.memory, scaled(cost.memory, world.classes[cls].port_surplus))


cdef inline void add_work(Flow* flow, Work work, int sign) noexcept nogil:
    flow.work.base += sign * work.base
    flow.receiver.work.base += sign * work.base
    if work.surplus:
        flow.work.surplus += sign * work.surplus
        flow.receiver.work.surplus += sign * work.surplus


cdef inline int join(
    World* world, int32_t source, const Transfer* transfer, fine period, int64_t now_ps
) except -1 nogil:
    cdef Feed* feed = &world.feeds[source]
    cdef int32_t local = transfer.dst - world.first
    cdef Process* destination = &world.processes[local]
    cdef Flow* flow = find_flow(feed, local)
    if flow == NULL:
        if feed.size == feed.capacity:
            feed.flows = <Flow*>resized(feed.flows, 2 * feed.size + 1, sizeof(Flow))
            feed.capacity = 2 * feed.size + 1
        if feed.size:
            if feed.place == NULL:
                feed.place = <int32_t*>zeroed(world.count, sizeof(int32_t))
            feed.place[local] = feed.size
        flow = &feed.flows[feed.size]
        flow[0] = Flow(&destination.receiver, Work(0, 0), 0, 0, local)
        feed.size += 1
    feed.period = period
    add_work(flow, work_of(world, flow.receiver, transfer.cls), 1)
    set_load(flow, load_of(flow.work.base, period), period, now_ps)
    return 0


cdef inline int leave(
    World* world, int32_t source, const Transfer* transfer, int64_t begin_ps, Path* path, fine lag,
    int64_t now_ps
) except -1 nogil:
    cdef Feed* feed = &world.feeds[source]
    cdef int32_t local = transfer.dst - world.first
    cdef Process* destination = &world.processes[local]
    cdef Receiver* receiver = &destination.receiver
    cdef Flow* flow = find_flow(feed, local)
    cdef const Cost* cost = &receiver.costs[transfer.cls]
    cdef Work work = work_of(world, receiver, transfer.cls)
    add_work(flow, work, -1)
    if flow.work.base:
        set_load(flow, load_of(flow.work.base, feed.period), feed.period, now_ps)
    else:
        set_load(flow, 0, feed.period, now_ps)
        feed.size -= 1
        if feed.size:
            flow[0] = feed.flows[feed.size]
            feed.place[flow.local] = flow - feed.flows
            feed.place[local] = 0
    cdef fine served_at = to_fine(now_ps)
    if receiver.backlog.total or transfer.early or receiver.in_force != NULL:
        served_at = queue_last_line(receiver, transfer, work, now_ps)
        charge_waiting(world, cost, transfer, path, served_at - to_fine(now_ps))
    receiver.served_at = served_at
    cdef fine forwarded = larger(0, lag + cost.wire + cost.memory)
    return delivered(world, destination, transfer, begin_ps, path, served_at + forwarded)


cdef inline fine queue_last_line(
    Receiver* receiver, const Transfer* transfer, Work work, int64_t now_ps
) noexcept nogil:
    """When a transfer's last line, which arrives now, leaves the queue."""
    # What the fluid still owes of that line comes now, with the line.
    receiver.backlog.total += work.base * transfer.early >> (2 * FRACTION - LOAD_BITS)
    # The fluid holds half a line, on average, of each transfer that is still arriving. As whole
    # lines, those come after this one; but it does come after the last line served.
    cdef fine drained_at, halves = receiver.work.base >> 1
    cdef const Change* rates = receiver.in_force
    if rates == NULL:
        drained_at = to_fine(now_ps) + (receiver.backlog.total >> (LOAD_BITS - FRACTION))
    else:
        receiver.backlog.at_ports += (
            (work.base + work.surplus) * transfer.early >> (2 * FRACTION - LOAD_BITS)
        )
        drained_at = when_drained(receiver.backlog, rates, now_ps)
        halves = larger(
            (halves << LOAD_BITS) // rates.memory_capacity,
            ((halves + (receiver.work.surplus >> 1)) << LOAD_BITS) // rates.port_capacity,
        )
    cdef fine pace = receiver.costs[transfer.cls].pace
    cdef fine served_at = larger(drained_at - halves, receiver.served_at + pace)
    return drained_at if served_at > drained_at else larger(served_at, to_fine(now_ps))


cdef inline fine when_drained(Backlog backlog, const Change* rates, int64_t now_ps) noexcept nogil:
    """When the present backlog will have been served, at the rates then in force."""
    cdef fine drained_at
    while True:
        drained_at = to_fine(now_ps) + larger(
            time_for(backlog.at_ports, rates.port_capacity),
            time_for(backlog.total, rates.memory_capacity),
        )
        if drained_at <= to_fine(rates[1].time_ps) or rates[1].time_ps >> 62:
            return drained_at
        serve(&backlog, 0, 0, rates, rates[1].time_ps - now_ps)
        rates += 1
        now_ps = rates.time_ps


cdef inline fine time_for(wide work, int64_t capacity) noexcept nogil:
    return to_fine(work // capacity) + to_fine(work % capacity) // capacity


cdef inline void serve(
    Backlog* backlog, int64_t load, int64_t surplus_load, const Change* rates, int64_t span_ps
) noexcept nogil:
    """Two queues in a row. At steady rates they act as one; after a change they do not."""
    cdef int64_t port_load = load + surplus_load, share
    cdef wide arrived = <wide>port_load * span_ps
    backlog.at_ports = larger(0, backlog.at_ports + arrived - <wide>rates.port_capacity * span_ps)
    if arrived and (surplus_load or backlog.surplus_share):
        # The newest work is the last to leave. What is older counts as evenly mixed.
        share = <int64_t>(to_fine(surplus_load) // port_load)
        if arrived < backlog.at_ports:
            share = backlog.surplus_share + <int64_t>(
                (share - backlog.surplus_share) * (arrived // ((backlog.at_ports >> FRACTION) + 1))
                >> FRACTION
            )
        backlog.surplus_share = share
    backlog.total = larger(
        backlog.at_ports - scaled(backlog.at_ports, backlog.surplus_share),
        backlog.total + <wide>(load - rates.memory_capacity) * span_ps,
    )


cdef inline void set_period(
    World* world, int32_t source, fine period, int64_t now_ps
) noexcept nogil:
    cdef Feed* feed = &world.feeds[source]
    cdef fine work = 0
    cdef int64_t load = 0
    cdef int32_t i
    feed.period = period
    for i in range(feed.size):
        if feed.flows[i].work.base != work:  # mostly they are all alike, and one division serves
            work = feed.flows[i].work.base
            load = load_of(work, feed.period)
        set_load(&feed.flows[i], load, period, now_ps)
    world.effort += feed.size


cdef inline Flow* find_flow(const Feed* feed, int32_t local) noexcept nogil:
    if feed.size and feed.flows[0].local == local:
        return feed.flows
    return &feed.flows[feed.place[local]] if feed.size > 1 and feed.place[local] else NULL


cdef inline int64_t load_of(fine work, fine period) noexcept nogil:
    # Rounded down, so that senders which together just fill a receiver build up no backlog.
    return <int64_t>1 << LOAD_BITS if work == period else <int64_t>((work << LOAD_BITS) // period)


cdef inline void set_load(Flow* flow, int64_t load, fine period, int64_t now_ps) noexcept nogil:
    run_queue(flow.receiver, now_ps)
    flow.receiver.load += load - flow.load
    flow.load = load
    if flow.work.surplus or flow.surplus_load:
        load = load_of(flow.work.surplus, period)
        flow.receiver.surplus_load += load - flow.surplus_load
        flow.surplus_load = load


cdef inline void run_queue(Receiver* receiver, int64_t now_ps) noexcept nogil:
    cdef int64_t excess = receiver.load - (<int64_t>1 << LOAD_BITS)
    cdef int64_t span_ps = now_ps - receiver.backlog_at_ps
    cdef Backlog* backlog = &receiver.backlog
    receiver.backlog_at_ps = now_ps
    if receiver.in_force != NULL:
        serve(backlog, receiver.load, receiver.surplus_load, receiver.in_force, span_ps)
        count_queue(receiver, larger(backlog.total, backlog.at_ports), now_ps)
    elif backlog.total or excess > 0:
        backlog.total = larger(0, backlog.total + <wide>excess * span_ps)
        count_queue(receiver, backlog.total, now_ps)
