# Every line is serialized twice, by `serialize` of ports.pyx: at its sender, and at the switch port
# that faces its receiver.

cdef int open_line_transport(State* state) except -1 nogil:
    cdef LogicalProcess* process
    cdef int64_t i, most
    state.kernel.types[<int>ADMIT].handler = line_on_admit
    state.kernel.types[<int>RATE_CHANGE].handler = line_on_change
    state.kernel.types[<int>NEXT_LINE].handler = on_next_line
    state.kernel.types[<int>LINE].handler = state.kernel.types[<int>LAST_LINE].handler = on_line
    for i in range(state.kernel.count):
        process = &state.processes[i]
        most = process.spec.ports
        open_ports(&process.line.sender.ports, process.fabric.sender.rates.ports, most)
        open_ports(&process.line.receiver.ports, process.fabric.receiver.ports, most)
    return 0


cdef void close_line_transport(State* state) noexcept nogil:
    cdef int32_t i
    for i in range(state.kernel.count):
        free(state.processes[i].line.sender.ports.free_at)
        free(state.processes[i].line.receiver.ports.free_at)


cdef int line_on_admit(State* state, Event* event) except -1 nogil:
    cdef LogicalProcess* source = process_at(state, event.target)
    cdef LineSender* sender = &source.line.sender
    cdef ActiveTransfer* due = take_due(state, source)
    cdef ActiveTransfer* active
    cdef bint reads
    if due != NULL and sender.next == NULL:
        source.fabric.sender.busy_since_ps = event.time_ps
    while due != NULL:
        active, due = due, due.next
        start_turns(&source.fabric.sender, active)
        reads = source.fabric.sender.rates.costs[active.transfer.cls].memory > 0
        append_turn(&sender.reading if reads else &sender.others, active)
    return await_turn(state, source) if sender.next == NULL else 0


cdef int on_next_line(State* state, Event* event) except -1 nogil:
    cdef LogicalProcess* source = process_at(state, event.target)
    cdef LineSender* sender = &source.line.sender
    cdef ActiveTransfer* active = sender.next.first
    cdef const Cost* cost = &source.fabric.sender.rates.costs[active.transfer.cls]
    # Reads are pipelined: one delays the next, and its own latency was paid in the start delay.
    if cost.memory:
        sender.memory_free_at = sender.turn_at + cost.memory
    cdef FixedTime left_at = serialize(&sender.ports, sender.turn_at, cost.wire)
    active.lines_left -= 1
    if active.receiver != NOBODY:
        post_arrival(state, source, active, left_at + to_fixed(state.kernel.lookahead_ps))
    sender.next.first = active.next
    sender.next.count -= 1
    if active.lines_left:
        append_turn(sender.next, active)
    else:
        finish_sending(state, source, active, left_at)
        end_turns(&source.fabric.sender, active)
        release(&state.fabric.transfers, active)
    return await_turn(state, source)


cdef inline int post_arrival(
    State* state, LogicalProcess* source, const ActiveTransfer* active, FixedTime arrives_at
) except -1 nogil:
    state.progress.lines_sent += 1
    if not active.lines_left:
        return notify_receiver(state, source, LAST_LINE, active, arrives_at, floor_ps(arrives_at))
    cdef Message* line = post_message(
        &state.kernel, source.id, LINE, active.receiver, floor_ps(arrives_at), &active.transfer
    )
    line.event.value = arrives_at
    return 0


cdef int line_on_change(State* state, Event* event) except -1 nogil:
    cdef LogicalProcess* source = process_at(state, event.target)
    change_sender(state, source)
    change_ports(&source.line.sender.ports, source.fabric.sender.rates.in_force)
    restart_turns(&source.fabric.sender, &source.line.sender.reading)
    restart_turns(&source.fabric.sender, &source.line.sender.others)
    return 0


cdef void restart_turns(Sender* sender, const RoundRobin* turns) noexcept nogil:
    cdef const ActiveTransfer* active = turns.first
    for _ in range(turns.count):
        start_turns(sender, active)
        active = active.next


cdef inline void append_turn(RoundRobin* turns, ActiveTransfer* active) noexcept nogil:
    if turns.count:
        turns.last.next = active
    else:
        turns.first = active
    turns.last = active
    turns.count += 1


cdef inline int await_turn(State* state, LogicalProcess* source) except -1 nogil:
    """Choose the next line. It is read only when a port is free, so nothing queues at a sender.

    Every transfer has one turn a round. Those that read nothing have theirs spread through the
    round: in a bunch they would idle the memory, and the reads after them would idle the ports.
    """
    cdef LineSender* sender = &source.line.sender
    cdef FixedTime ready_at = larger(to_fixed(state.kernel.now_ps), first_free(&sender.ports))
    if sender.others.count and sender.deficit >= sender.reading.count:
        sender.next = &sender.others
        sender.deficit -= sender.reading.count
    elif sender.reading.count:
        sender.next = &sender.reading
        sender.deficit = sender.deficit + sender.others.count if sender.others.count else 0
        ready_at = larger(ready_at, sender.memory_free_at)
    else:
        sender.next = NULL
        return 0
    sender.turn_at = larger(sender.turn_at, ready_at)
    post(&state.kernel, source.id, NEXT_LINE, source.id, floor_ps(sender.turn_at))
    return 0


cdef inline int64_t capacity_of(const RateChange* change) noexcept nogil:
    return min(change.port_capacity, change.memory_capacity)


cdef inline int128 work_served(
    const RateChange* change, int64_t from_ps, int128 to_ps
) noexcept nogil:
    """By a receiver that is busy all that time, and whose last change in that time is given."""
    cdef int128 work = 0
    if change == NULL:
        return (to_ps - from_ps) << LOAD_BITS
    while change.time_ps > from_ps:
        work += larger(to_ps - change.time_ps, 0) * capacity_of(change)
        to_ps = smaller(to_ps, change.time_ps)
        change -= 1
    return work + (to_ps - from_ps) * capacity_of(change)


cdef int on_line(State* state, Event* event) except -1 nogil:
    # Lossless and first-in first-out: departure is known on arrival, so no line is stored.
    cdef Message* line = <Message*>event
    cdef LogicalProcess* process = process_at(state, event.target)
    cdef LineReceiver* receiver = &process.line.receiver
    cdef Rates* rates = &process.fabric.receiver
    cdef int64_t now_ps = event.time_ps
    while floor_ps(larger(event.value, first_free(&receiver.ports))) >= rates.next_change.time_ps:
        check_clock(rates.next_change.time_ps)
        apply_change(rates, &state.program, process.spec, False)
        change_ports(&receiver.ports, rates.in_force)
    cdef const Cost* cost = &rates.costs[line.transfer.cls]
    cdef FixedTime at_memory = serialize(&receiver.ports, event.value, cost.wire)
    receiver.memory_free_at = larger(receiver.memory_free_at, at_memory) + cost.memory
    cdef FixedTime waited = receiver.memory_free_at - cost.memory - cost.wire - event.value
    cdef int128 queued = work_served(rates.in_force, now_ps, now_ps + floor_ps(waited))
    count_queued(&process.stats, queued, now_ps)
    if event.kind == LAST_LINE:
        charge_waiting(state, cost, line.transfer.cls, &line.path, waited)
        finish_receiving(
            state, process, &line.transfer, line.begin_ps, &line.path, receiver.memory_free_at
        )
    return 0
