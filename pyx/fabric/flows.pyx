cdef inline int join_flow(
    State* state, int32_t sender, LogicalProcess* receiver, int32_t cls, FixedTime period,
    int64_t now_ps
) except -1 nogil:
    cdef SenderFlows* table = &state.rate.by_sender[sender]
    cdef Flow* flow = find_flow(state, table, receiver)
    if flow == NULL:
        flow = add_flow(state, table, receiver)
    table.period = period
    add_line_work(state, flow, work_of_line(state, &receiver.fabric.receiver, cls), 1)
    set_load(flow, load_of(flow.work, period), period, now_ps)
    return 0


cdef inline int leave_flow(
    State* state, int32_t sender, LogicalProcess* receiver, const Transfer* transfer,
    int64_t begin_ps, CriticalPath* path, FixedTime lag, int64_t now_ps
) except -1 nogil:
    cdef SenderFlows* table = &state.rate.by_sender[sender]
    cdef const Rates* rates = &receiver.fabric.receiver
    cdef const Cost* cost = &rates.costs[transfer.cls]
    cdef Flow* flow = find_flow(state, table, receiver)
    cdef LineWork work = work_of_line(state, rates, transfer.cls)
    add_line_work(state, flow, work, -1)
    if flow.work:
        set_load(flow, load_of(flow.work, table.period), table.period, now_ps)
    else:
        set_load(flow, 0, table.period, now_ps)
        remove_flow(state, table, flow)
    cdef FixedTime served_at = to_fixed(now_ps)
    if receiver.rate.receiver.backlog.total or transfer.remainder or rates.in_force != NULL:
        served_at = queue_last_line(receiver, transfer, work, now_ps)
        charge_waiting(state, cost, transfer, path, served_at - to_fixed(now_ps))
    receiver.rate.receiver.served_at = served_at
    cdef FixedTime forwarded = larger(0, lag + cost.wire + cost.memory)
    return finish_receiving(state, receiver, transfer, begin_ps, path, served_at + forwarded)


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


cdef inline Flow* find_flow(
    const State* state, const SenderFlows* table, const LogicalProcess* receiver
) noexcept nogil:
    if table.size and table.flows[0].receiver == receiver:
        return table.flows
    cdef int32_t index = table.index_of[receiver.id - state.kernel.first] if table.size > 1 else 0
    return &table.flows[index] if index else NULL


cdef inline Flow* add_flow(
    const State* state, SenderFlows* table, LogicalProcess* receiver
) except NULL nogil:
    if table.size == table.capacity:
        table.flows = <Flow*>resized(table.flows, 2 * table.size + 1, sizeof(Flow))
        table.capacity = 2 * table.size + 1
    if table.size:
        if table.index_of == NULL:
            table.index_of = <int32_t*>zeroed(state.kernel.count, sizeof(int32_t))
        table.index_of[receiver.id - state.kernel.first] = table.size
    cdef Flow* flow = &table.flows[table.size]
    flow[0] = Flow(receiver, 0, 0, NULL)
    table.size += 1
    return flow


cdef inline void remove_flow(State* state, SenderFlows* table, Flow* flow) noexcept nogil:
    cdef int32_t removed = flow.receiver.id
    if flow.surplus != NULL:
        release(&state.rate.surpluses, flow.surplus)
    table.size -= 1
    if table.size:
        flow[0] = table.flows[table.size]
        table.index_of[flow.receiver.id - state.kernel.first] = flow - table.flows
        table.index_of[removed - state.kernel.first] = 0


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
