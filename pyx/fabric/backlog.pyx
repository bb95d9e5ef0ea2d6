cdef inline LineWork work_of_line(
    const State* state, const Rates* rates, int32_t cls
) noexcept nogil:
    cdef const Cost* cost = &rates.nominal[cls]
    if rates.in_force == NULL or not state.program.classes[cls].port_surplus:
        return LineWork(cost.pace, 0)
    return LineWork(cost.memory, scaled(cost.memory, state.program.classes[cls].port_surplus))


cdef inline void update_backlog(LogicalProcess* process, int64_t now_ps) noexcept nogil:
    cdef RateReceiver* receiver = &process.rate.receiver
    cdef const RateChange* change = process.fabric.receiver.in_force
    cdef Backlog* backlog = &receiver.backlog
    cdef int64_t excess = receiver.load - (<int64_t>1 << LOAD_BITS)
    cdef int64_t span_ps = now_ps - receiver.backlog_at_ps
    receiver.backlog_at_ps = now_ps
    if change != NULL:
        serve_degraded(backlog, receiver.load, receiver.surplus_load, change, span_ps)
        count_queued(&process.stats, larger(backlog.total, backlog.at_ports), now_ps)
    elif backlog.total or excess > 0:
        backlog.total = larger(0, backlog.total + <int128>excess * span_ps)
        count_queued(&process.stats, backlog.total, now_ps)


cdef inline FixedTime serve_last_line(
    LogicalProcess* process, int32_t cls, uint32_t remainder, LineWork work, int64_t now_ps
) noexcept nogil:
    cdef RateReceiver* receiver = &process.rate.receiver
    if receiver.backlog.total or remainder or process.fabric.receiver.in_force != NULL:
        receiver.served_at = queue_last_line(process, cls, remainder, work, now_ps)
    else:
        receiver.served_at = to_fixed(now_ps)
    return receiver.served_at


cdef inline FixedTime forwarding_time(const Cost* cost, FixedTime lag) noexcept nogil:
    return larger(0, lag + cost.wire + cost.memory)


cdef inline FixedTime queue_last_line(
    LogicalProcess* process, int32_t cls, uint32_t remainder, LineWork work, int64_t now_ps
) noexcept nogil:
    cdef RateReceiver* receiver = &process.rate.receiver
    cdef const RateChange* change = process.fabric.receiver.in_force
    # What the fluid still owes of that line comes now, with the line.
    receiver.backlog.total += work.base * remainder >> (2 * FRACTION - LOAD_BITS)
    # The fluid holds half a line, on average, of each transfer that is still arriving. As whole
    # lines, those come after this one; but it does come after the last line served.
    cdef FixedTime drained_at, halves = receiver.work.base >> 1
    if change == NULL:
        drained_at = to_fixed(now_ps) + (receiver.backlog.total >> (LOAD_BITS - FRACTION))
    else:
        receiver.backlog.at_ports += (
            (work.base + work.surplus) * remainder >> (2 * FRACTION - LOAD_BITS)
        )
        drained_at = when_drained(receiver.backlog, change, now_ps)
        halves = larger(
            (halves << LOAD_BITS) // change.memory_capacity,
            ((halves + (receiver.work.surplus >> 1)) << LOAD_BITS) // change.port_capacity,
        )
    cdef FixedTime pace = process.fabric.receiver.costs[cls].pace
    cdef FixedTime served_at = larger(drained_at - halves, receiver.served_at + pace)
    return drained_at if served_at > drained_at else larger(served_at, to_fixed(now_ps))


cdef FixedTime when_drained(
    Backlog backlog, const RateChange* change, int64_t now_ps
) noexcept nogil:
    """When the present backlog will have been served, at the rates then in force."""
    cdef FixedTime drained_at
    while True:
        drained_at = to_fixed(now_ps) + larger(
            time_to_serve(backlog.at_ports, change.port_capacity),
            time_to_serve(backlog.total, change.memory_capacity),
        )
        if drained_at <= to_fixed(change[1].time_ps) or change[1].time_ps >> 62:
            return drained_at
        serve_degraded(&backlog, 0, 0, change, change[1].time_ps - now_ps)
        change += 1
        now_ps = change.time_ps


cdef inline FixedTime time_to_serve(int128 work, int64_t capacity) noexcept nogil:
    return to_fixed(work // capacity) + to_fixed(work % capacity) // capacity


cdef void serve_degraded(
    Backlog* backlog, int64_t load, int64_t surplus_load, const RateChange* change, int64_t span_ps
) noexcept nogil:
    """Two queues in a row. At steady rates they act as one; after a change they do not."""
    cdef int64_t port_load = load + surplus_load, share
    cdef int128 arrived = <int128>port_load * span_ps
    cdef int128 served = <int128>change.port_capacity * span_ps
    backlog.at_ports = larger(0, backlog.at_ports + arrived - served)
    if arrived and (surplus_load or backlog.surplus_share):
        # The newest work is the last to leave. What is older counts as evenly mixed.
        share = <int64_t>(to_fixed(surplus_load) // port_load)
        if arrived < backlog.at_ports:
            share = backlog.surplus_share + <int64_t>(
                (share - backlog.surplus_share) * (arrived // ((backlog.at_ports >> FRACTION) + 1))
                >> FRACTION
            )
        backlog.surplus_share = share
    backlog.total = larger(
        backlog.at_ports - scaled(backlog.at_ports, backlog.surplus_share),
        backlog.total + <int128>(load - change.memory_capacity) * span_ps,
    )
