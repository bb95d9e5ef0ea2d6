cdef int open_rate_transport(State* state) except -1 nogil:
    cdef int32_t i
    state.kernel.types[<int>ADMIT].handler = rate_on_admit
    state.kernel.types[<int>RATE_CHANGE].handler = rate_on_change
    state.kernel.types[<int>FINISH].handler = on_finish
    state.kernel.types[<int>FLOW_START].handler = on_join
    state.kernel.types[<int>FLOW_END].handler = on_leave
    state.kernel.types[<int>SLOWER].handler = state.kernel.types[<int>FASTER].handler = on_period
    state.rate.by_sender = <SenderFlows*>zeroed(state.kernel.total, sizeof(SenderFlows))
    for i in range(state.kernel.count):
        state.processes[i].rate.sender.finish_ps = -1
    return 0


cdef void close_rate_transport(State* state) noexcept nogil:
    cdef int32_t i
    if state.rate.by_sender == NULL:
        return
    for i in range(state.kernel.count):
        free(state.processes[i].rate.sender.active.entries)
    for i in range(state.kernel.total):
        free(state.rate.by_sender[i].flows)
        free(state.rate.by_sender[i].buckets)
    free(state.rate.by_sender)
    free_pool(&state.rate.surpluses)


cdef int rate_on_admit(State* state, Event* event) except -1 nogil:
    cdef LogicalProcess* source = process_at(state, event.target)
    cdef RateSender* sender = &source.rate.sender
    cdef ActiveTransfer* due = take_due(state, source)
    cdef ActiveTransfer* active = due
    cdef int64_t others = sender.active.size, behind = 0
    cdef int128 lines
    if due == NULL:
        return 0
    update_virtual_clock(sender, event.time_ps)
    if not others:
        source.fabric.sender.busy_since_ps = event.time_ps
    while active != NULL:
        start_turns(&source.fabric.sender, active)
        behind += 1
        active = active.next
    cdef int64_t turns = others + behind
    active = due
    while active != NULL:
        behind -= 1
        if behind and active.receiver != NOBODY:
            active.transfer.remainder = (behind << FRACTION) // turns
        lines = to_fixed(active.lines_left) - active.transfer.remainder
        push(&sender.active, sender.virtual + lines, active)
        active = active.next
    update_period(state, source, others > 0)
    while due != NULL:
        if due.receiver != NOBODY:
            notify_join(state, source, due)
        due = due.next
    return 0


cdef int on_finish(State* state, Event* event) except -1 nogil:
    cdef LogicalProcess* source = process_at(state, event.target)
    cdef RateSender* sender = &source.rate.sender
    cdef const Rates* rates = &source.fabric.sender.rates
    cdef ActiveTransfer* active
    cdef const Cost* cost
    cdef int128 round_end
    if event.time_ps != sender.finish_ps:
        return 0
    if sender.active.size == 1 and not first_active(sender).transfer.remainder:
        sender.virtual = sender.active.entries[0].key  # nobody is left to read the clock
    else:
        update_virtual_clock(sender, event.time_ps)
    while sender.active.size and sender.active.entries[0].key <= sender.virtual:
        active = first_active(sender)
        cost = &rates.costs[active.transfer.cls]
        if active.lines_left:
            active.lines_left = 0
            if active.transfer.lines != sender.lag_lines or cost != sender.lag_cost:
                sender.lag_lines, sender.lag_cost = active.transfer.lines, cost
                sender.lag = last_line_lag(cost, sender.lag_lines, rates.ports)
            if active.receiver != NOBODY:
                notify_leave(state, source, active)
            finish_sending(state, source, active, to_fixed(event.time_ps) + sender.lag)
            if active.transfer.remainder:
                round_end = sender.active.entries[0].key + active.transfer.remainder
                replace_top(&sender.active, round_end, active)
                continue
        end_turns(&source.fabric.sender, active)
        release(&state.fabric.transfers, pop(&sender.active).item)
    if sender.active.size:
        return update_period(state, source, True)
    sender.finish_ps, sender.idle_since_ps = -1, event.time_ps
    return 0


cdef int rate_on_change(State* state, Event* event) except -1 nogil:
    cdef LogicalProcess* process = process_at(state, event.target)
    cdef RateSender* sender = &process.rate.sender
    cdef int64_t i
    update_backlog(process, event.time_ps)
    apply_change(&process.fabric.receiver, &state.program, process.spec, False)
    update_virtual_clock(sender, event.time_ps)
    change_sender(state, process)
    sender.lag_cost = NULL
    for i in range(sender.active.size):
        start_turns(&process.fabric.sender, <ActiveTransfer*>sender.active.entries[i].item)
    return update_period(state, process, True) if sender.active.size else 0


cdef inline ActiveTransfer* first_active(const RateSender* sender) noexcept nogil:
    return <ActiveTransfer*>sender.active.entries[0].item


cdef inline void update_virtual_clock(RateSender* sender, int64_t now_ps) noexcept nogil:
    if sender.active.size:
        sender.virtual += (to_fixed(now_ps - sender.virtual_at_ps) << FRACTION) // sender.period
    else:
        sender.virtual = 0
    sender.virtual_at_ps = now_ps


cdef inline int update_period(State* state, LogicalProcess* source, bint notify) except -1 nogil:
    """And with it the time of the next FINISH."""
    cdef RateSender* sender = &source.rate.sender
    cdef const Sender* turns = &source.fabric.sender
    cdef FixedTime period = larger(ceil_div(turns.wire_sum, turns.rates.ports), turns.memory_sum)
    if notify and period != sender.period:
        notify_period(state, source, period)
    sender.period = period
    cdef int128 lines = sender.active.entries[0].key - sender.virtual
    prefetch(first_active(sender))
    prefetch(&first_active(sender).transfer.iteration)
    cdef int128 finish_ps = state.kernel.now_ps + time_to_send(lines, period)
    if finish_ps != sender.finish_ps:
        sender.finish_ps = post(&state.kernel, source.id, FINISH, source.id, finish_ps).time_ps
    return 0


cdef inline int128 time_to_send(int128 lines, FixedTime period) noexcept nogil:
    return ceil_ps(ceil_ps(lines * period))  # two fractions


cdef inline FixedTime last_line_lag(const Cost* cost, int64_t lines, int64_t ports) noexcept nogil:
    cdef int64_t last = lines - 1
    cdef FixedTime read_at = larger(
        cost.memory * last, cost.wire * (last // ports) + cost.memory * (last % ports)
    )
    return read_at + cost.wire - to_fixed(ceil_ps(cost.pace * lines))


# Each notice to the receivers is a call where delivery is direct, and otherwise an event.

cdef inline int notify_join(
    State* state, LogicalProcess* source, const ActiveTransfer* active
) except -1 nogil:
    cdef int64_t at_ps = state.kernel.now_ps + state.kernel.lookahead_ps
    cdef FixedTime period = source.rate.sender.period
    if is_direct(&state.kernel, at_ps):
        return join_flow(
            state, source.id, process_at(state, active.receiver), &active.transfer, period, at_ps
        )
    cdef Message* join = post_message(
        &state.kernel, source.id, FLOW_START, active.receiver, at_ps, &active.transfer
    )
    join.event.value = period
    return 0


cdef inline int notify_leave(
    State* state, LogicalProcess* source, const ActiveTransfer* active
) except -1 nogil:
    cdef int64_t at_ps = state.kernel.now_ps + state.kernel.lookahead_ps
    cdef CriticalPath path
    if not is_direct(&state.kernel, at_ps):
        return notify_receiver(state, source, FLOW_END, active, source.rate.sender.lag, at_ps)
    charge_sending(state, &source.fabric.sender, active, &path)
    return leave_flow(
        state, source.id, process_at(state, active.receiver), &active.transfer, active.begin_ps,
        &path, source.rate.sender.lag, at_ps,
    )


cdef inline int notify_period(
    State* state, LogicalProcess* source, FixedTime period
) except -1 nogil:
    cdef int64_t at_ps = state.kernel.now_ps + state.kernel.lookahead_ps
    cdef Kind kind = SLOWER if period > source.rate.sender.period else FASTER
    if not is_direct(&state.kernel, at_ps):
        return broadcast(&state.kernel, source.id, kind, period)
    set_period(state, source.id, period, at_ps)
    return 0


cdef int on_join(State* state, Event* event) except -1 nogil:
    return join_flow(
        state, source_of(event), process_at(state, event.target), &(<Message*>event).transfer,
        event.value, event.time_ps,
    )


cdef int on_leave(State* state, Event* event) except -1 nogil:
    cdef Message* message = <Message*>event
    return leave_flow(
        state, source_of(event), process_at(state, event.target), &message.transfer,
        message.begin_ps, &message.path, event.value, event.time_ps,
    )


cdef int on_period(State* state, Event* event) except -1 nogil:
    set_period(state, source_of(event), event.value, event.time_ps)
    return 0
