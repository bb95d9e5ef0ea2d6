cdef inline int join_flow(
    State* state, int32_t sender, LogicalProcess* receiver, const Transfer* transfer,
    FixedTime period, int64_t now_ps
) except -1 nogil:
    cdef SenderFlows* table = &state.rate.by_sender[sender]
    cdef Flow* flow = flow_to(table, receiver, flow_key(state, receiver, transfer))
    table.period = period
    if state.program.copies > 1:
        check_notice(state, &receiver.rate.receiver, False, transfer.image, now_ps)
    add_line_work(state, flow, work_of_line(state, &receiver.fabric.receiver, transfer.cls), 1)
    set_load(flow, load_of(flow.work, period), period, now_ps)
    return 0


cdef inline int leave_flow(
    State* state, int32_t sender, LogicalProcess* receiver, const Transfer* transfer,
    int64_t begin_ps, CriticalPath* path, FixedTime lag, int64_t now_ps
) except -1 nogil:
    cdef SenderFlows* table = &state.rate.by_sender[sender]
    cdef const Rates* rates = &receiver.fabric.receiver
    cdef const Cost* cost = &rates.costs[transfer.cls]
    expect_received(&receiver.stats, origin_of(&state.program, transfer))
    cdef int32_t* link = link_to(table, flow_key(state, receiver, transfer))
    cdef Flow* flow = &table.flows[link[0] - 1]
    cdef LineWork work = work_of_line(state, rates, transfer.cls)
    if state.program.copies > 1:
        check_leave(state, &receiver.rate.receiver, transfer, now_ps)
    add_line_work(state, flow, work, -1)
    if flow.work:
        set_load(flow, load_of(flow.work, table.period), table.period, now_ps)
    else:
        set_load(flow, 0, table.period, now_ps)
        remove_flow(state, table, link)
    cdef FixedTime served_at = serve_last_line(
        receiver, transfer.cls, transfer.remainder, work, now_ps
    )
    if served_at != to_fixed(now_ps):
        charge_waiting(state, cost, transfer.cls, path, served_at - to_fixed(now_ps))
    return finish_receiving(
        state, receiver, transfer, begin_ps, path, served_at + forwarding_time(cost, lag)
    )


cdef inline void set_period(
    State* state, int32_t sender, FixedTime period, int64_t now_ps
) noexcept nogil:
    cdef SenderFlows* table = &state.rate.by_sender[sender]
    cdef FixedTime work = 0
    cdef int64_t load = 0
    cdef int32_t i
    table.period = period
    for i in range(table.size):
        if table.flows[i].work != work:  # mostly they are all alike, and one division serves
            work = table.flows[i].work
            load = load_of(work, period)
        set_load(&table.flows[i], load, period, now_ps)
    state.kernel.work += table.size
    if state.program.copies > 1:
        check_period(state, table, now_ps)


cdef void check_leave(
    State* state, RateReceiver* receiver, const Transfer* transfer, int64_t now_ps
) noexcept nogil:
    """The order of notices shows between two last lines that queue, and around a remainder."""
    cdef bint tied = receiver.left_ps == now_ps and receiver.backlog.total != 0
    receiver.left_ps = now_ps
    if transfer.remainder:
        tied |= receiver.backlog_at_ps == now_ps
        receiver.remainder_ps = now_ps
    check_notice(state, receiver, tied, transfer.image, now_ps)


cdef void check_period(State* state, const SenderFlows* table, int64_t now_ps) noexcept nogil:
    cdef RateReceiver* receiver
    cdef int32_t i, image
    for i in range(table.size):
        receiver = &table.flows[i].receiver.rate.receiver
        image = table.flows[i].key % state.program.copies
        check_notice(state, receiver, receiver.remainder_ps == now_ps, image, now_ps)


cdef inline void check_notice(
    State* state, RateReceiver* receiver, bint tied, int32_t image, int64_t now_ps
) noexcept nogil:
    """Notices of one instant come in the order of their senders.

    A symmetry keeps that order only among senders of the receiver's own image.
    """
    if tied:
        receiver.tied_ps = now_ps
    if image:
        receiver.foreign_ps = now_ps
    state.fabric.ambiguous |= receiver.tied_ps == now_ps and receiver.foreign_ps == now_ps


cdef inline uint32_t flow_key(
    const State* state, const LogicalProcess* receiver, const Transfer* transfer
) noexcept nogil:
    return receiver.id * state.program.copies + transfer.image


cdef inline int32_t* link_to(const SenderFlows* table, uint32_t key) noexcept nogil:
    """The link that leads to the flow of that key or, if there is none, ends its bucket."""
    cdef int32_t* link = &table.buckets[<uint64_t>(key * 0x9E3779B1U) * table.capacity >> 32]
    while link[0] and table.flows[link[0] - 1].key != key:
        link = &table.flows[link[0] - 1].next
    return link


cdef int grow_flows(SenderFlows* table) except -1 nogil:
    cdef int32_t i, capacity = 2 * table.capacity or 1
    table.flows = <Flow*>resized(table.flows, capacity, sizeof(Flow))
    table.buckets = <int32_t*>resized(table.buckets, capacity, sizeof(int32_t))
    memset(table.buckets, 0, capacity * sizeof(int32_t))
    table.capacity = capacity
    for i in range(table.size):
        table.flows[i].next = 0
        link_to(table, table.flows[i].key)[0] = i + 1
    return 0


cdef inline Flow* flow_to(
    SenderFlows* table, LogicalProcess* receiver, uint32_t key
) except NULL nogil:
    """Adds it, if there is none."""
    if table.size == table.capacity:
        grow_flows(table)
    cdef int32_t* link = link_to(table, key)
    if not link[0]:
        table.flows[table.size] = Flow(receiver, 0, 0, NULL, key, 0)
        table.size += 1
        link[0] = table.size
    return &table.flows[link[0] - 1]


cdef inline void remove_flow(State* state, SenderFlows* table, int32_t* link) noexcept nogil:
    cdef int32_t number = link[0]
    cdef Flow* flow = &table.flows[number - 1]
    if flow.surplus != NULL:
        release(&state.rate.surpluses, flow.surplus)
    link[0] = flow.next
    table.size -= 1
    if number <= table.size:
        link_to(table, table.flows[table.size].key)[0] = number
        flow[0] = table.flows[table.size]


cdef inline int add_line_work(State* state, Flow* flow, LineWork work, int sign) except -1 nogil:
    flow.work += sign * work.base
    flow.receiver.rate.receiver.work.base += sign * work.base
    if work.surplus:
        if flow.surplus == NULL:
            flow.surplus = <Surplus*>allocate(&state.rate.surpluses, sizeof(Surplus))
            flow.surplus[0] = Surplus(0, 0)
        flow.surplus.work += sign * work.surplus
        flow.receiver.rate.receiver.work.surplus += sign * work.surplus
    return 0


cdef inline int64_t load_of(FixedTime work, FixedTime period) noexcept nogil:
    # Rounded down, so that senders which together just fill a receiver build up no backlog.
    return <int64_t>1 << LOAD_BITS if work == period else <int64_t>((work << LOAD_BITS) // period)


cdef inline void set_load(
    Flow* flow, int64_t load, FixedTime period, int64_t now_ps
) noexcept nogil:
    cdef RateReceiver* receiver = &flow.receiver.rate.receiver
    update_backlog(flow.receiver, now_ps)
    receiver.load += load - flow.load
    flow.load = load
    if flow.surplus != NULL:
        load = load_of(flow.surplus.work, period)
        receiver.surplus_load += load - flow.surplus.load
        flow.surplus.load = load
