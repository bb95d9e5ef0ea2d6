from libc.stdint cimport INT32_MAX


cdef int open_endpoints(State* state) except -1 nogil:
    cdef const Program* program = &state.program
    cdef int64_t classes = program.classes_count, i
    cdef LogicalProcess* process
    cdef const ProcessSpec* spec
    cdef Cost* costs = NULL
    state.kernel.types[<int>EMPTY].handler = on_empty
    state.fabric.costs = <Cost*>zeroed(2 * classes * state.kernel.count, sizeof(Cost))
    for i in range(state.kernel.count):
        process = &state.processes[i]
        spec = process.spec
        if not i or not same_rates(spec, spec - 1):
            costs = &state.fabric.costs[2 * classes * i]
            fill_costs(costs, program, True, spec.ports, spec.port_Bps, spec.memory_Bps)
            fill_costs(costs + classes, program, False, spec.ports, spec.port_Bps, spec.memory_Bps)
        open_rates(&process.fabric.sender.rates, program, spec, True, costs)
        open_rates(&process.fabric.receiver, program, spec, False, costs + classes)
        process.fabric.sender.begin_ps = -1
        await_change(state, process)
    return 0


cdef bint same_rates(const ProcessSpec* a, const ProcessSpec* b) noexcept nogil:
    return a.ports == b.ports and a.port_Bps == b.port_Bps and a.memory_Bps == b.memory_Bps


cdef void close_endpoints(State* state) noexcept nogil:
    cdef int32_t i
    for i in range(state.kernel.count):
        free(state.processes[i].fabric.sender.waiting.entries)
        free(state.processes[i].fabric.sender.rates.changed)
        free(state.processes[i].fabric.receiver.changed)
    free(state.fabric.costs)
    free_pool(&state.fabric.transfers)
    free_pool(&state.fabric.causes)


cdef int await_change(State* state, LogicalProcess* process) except -1 nogil:
    cdef int64_t time_ps = process.fabric.sender.rates.next_change.time_ps
    if time_ps > state.program.stop_ps or not process.spec.ops or state.program.links_count:
        return 0
    state.kernel.direct_until_ps = -1  # a notice delivered directly might pass the change
    return set_timer(&state.kernel, process.id, RATE_CHANGE, INT32_MAX, time_ps)


cdef int change_sender(State* state, LogicalProcess* process) except -1 nogil:
    cdef Sender* sender = &process.fabric.sender
    apply_change(&sender.rates, &state.program, process.spec, True)
    sender.wire_sum = sender.memory_sum = 0
    return await_change(state, process)


cdef inline bint copies_cause(const TransferClass* cls) noexcept nogil:
    return cls.pull or cls.relay_ps


cdef inline int delay_start(
    State* state, LogicalProcess* source, const Transfer* transfer, int32_t receiver,
    const CriticalPath* cause
) except -1 nogil:
    cdef Sender* sender = &source.fabric.sender
    cdef const TransferClass* cls = &state.program.classes[transfer.cls]
    cdef int128 begin_ps = <int128>state.kernel.now_ps + cls.delay_ps
    cdef int32_t offset = turn_offset(state, source.id, receiver, transfer.image)
    cdef CriticalPath* copy
    if copies_cause(cls):
        copy = <CriticalPath*>allocate(&state.fabric.causes, sizeof(CriticalPath))
        copy_path(copy, cause)
        cause = copy
    if begin_ps != sender.begin_ps:
        sender.begin_ps = post(&state.kernel, source.id, ADMIT, source.id, begin_ps).time_ps
    cdef ActiveTransfer* active = <ActiveTransfer*>allocate(
        &state.fabric.transfers, sizeof(ActiveTransfer)
    )
    active.transfer = transfer[0]
    active.next, active.cause, active.receiver = NULL, cause, receiver
    sender.submitted += 1
    state.kernel.work += 1
    cdef int128 key = begin_ps << 64 | <int128>offset << COUNTER_BITS | <int128>sender.submitted
    return push(&sender.waiting, key, active)


cdef inline int32_t turn_offset(
    const State* state, int32_t sender, int32_t receiver, int32_t image
) noexcept nogil:
    cdef const Program* program = &state.program
    cdef int32_t offset = receiver - sender, total = state.kernel.total
    if receiver == NOBODY:
        return 0
    if program.copies > 1:
        offset = program.images[receiver * program.copies + image]
        offset -= program.images[sender * program.copies]
        total = program.real_processes
    return offset + total if offset < 0 else offset


cdef inline ActiveTransfer* take_due(State* state, LogicalProcess* source) except? NULL nogil:
    cdef Sender* sender = &source.fabric.sender
    cdef int64_t now_ps = state.kernel.now_ps
    cdef ActiveTransfer* first = NULL
    cdef ActiveTransfer** end = &first
    cdef ActiveTransfer* active
    if sender.begin_ps == now_ps:
        sender.begin_ps = -1
    while sender.waiting.size and sender.waiting.entries[0].key >> 64 <= now_ps:
        active = <ActiveTransfer*>pop(&sender.waiting).item
        prefetch(sender.waiting.entries[0].item)
        active.lines_left, active.begin_ps = active.transfer.lines, now_ps
        state.progress.transfer_ends += active.receiver != NOBODY
        if active.lines_left:
            end[0] = active
            end = &active.next
        else:
            send_empty(state, source, active)
    if state.program.copies > 1 and not has_proven_order(first):
        state.fabric.ambiguous = True
    return first


cdef bint has_proven_order(const ActiveTransfer* active) noexcept nogil:
    """A symmetry keeps the order of turns in one step of one participant, and in one image."""
    cdef const Transfer* a
    cdef const Transfer* b
    while active != NULL and active.next != NULL:
        a, b = &active.transfer, &active.next.transfer
        if not (
            active.receiver == NOBODY
            or (a.src_participant == b.src_participant and a.step == b.step)
            or not (a.image or b.image)
            or (a.src == b.src and a.dst == b.dst and a.image == b.image)
        ):
            return False
        active = active.next
    return True


cdef inline void release_active(State* state, ActiveTransfer* active) noexcept nogil:
    if copies_cause(&state.program.classes[active.transfer.cls]):
        release(&state.fabric.causes, <void*>active.cause)
    release(&state.fabric.transfers, active)


cdef int send_empty(State* state, LogicalProcess* source, ActiveTransfer* active) except -1 nogil:
    cdef int64_t now_ps = state.kernel.now_ps
    notify_receiver(state, source, EMPTY, active, 0, now_ps + state.kernel.lookahead_ps)
    finish_sending(state, source, active, to_fixed(now_ps))
    release(&state.fabric.transfers, active)
    return 0


cdef int on_empty(State* state, Event* event) except -1 nogil:
    cdef Message* message = <Message*>event
    return finish_receiving(
        state, process_at(state, event.target), &message.transfer, message.begin_ps, &message.path,
        to_fixed(event.time_ps),
    )


cdef inline void start_turns(Sender* sender, const ActiveTransfer* active) noexcept nogil:
    sender.wire_sum += sender.rates.costs[active.transfer.cls].wire
    sender.memory_sum += sender.rates.costs[active.transfer.cls].memory


cdef inline void end_turns(Sender* sender, const ActiveTransfer* active) noexcept nogil:
    sender.wire_sum -= sender.rates.costs[active.transfer.cls].wire
    sender.memory_sum -= sender.rates.costs[active.transfer.cls].memory


cdef inline int notify_receiver(
    State* state, LogicalProcess* source, Kind kind, const ActiveTransfer* active, int128 value,
    int128 time_ps
) except -1 nogil:
    cdef Message* message = post_message(
        &state.kernel, source.id, kind, active.receiver, time_ps, &active.transfer
    )
    message.event.value, message.begin_ps = value, active.begin_ps
    charge_sending(state, &source.fabric.sender, active, &message.path)
    return 0


cdef inline void charge_sending(
    const State* state, const Sender* sender, const ActiveTransfer* active, CriticalPath* path
) noexcept nogil:
    """The turns of other transfers too are charged to what limits the sender."""
    cdef int64_t elapsed_ps = state.kernel.now_ps - active.begin_ps
    copy_path(path, active.cause)
    if state.program.classes[active.transfer.cls].relay_ps:
        path.network += elapsed_ps
    elif sender.wire_sum >= sender.memory_sum * sender.rates.ports or (
        sender.requested_ps > active.begin_ps and requests_filled_ports(state, sender, active)
    ):
        path.link += elapsed_ps
    else:
        path.memory += elapsed_ps


cdef inline bint requests_filled_ports(
    const State* state, const Sender* sender, const ActiveTransfer* active
) noexcept nogil:
    """A sender's own requests end before its data does, but have shared its ports till then."""
    cdef const Cost* cost = &sender.rates.costs[active.transfer.cls]
    cdef int64_t requests = state.program.classes[active.transfer.cls].request_cls
    return (
        requests >= 0
        and sender.requested_ps - active.begin_ps > state.kernel.now_ps - sender.requested_ps
        and cost.wire + sender.rates.costs[requests].wire >= cost.memory * sender.rates.ports
    )


cdef inline void charge_waiting(
    const State* state, const Cost* cost, int32_t cls, CriticalPath* path, FixedTime waited
) noexcept nogil:
    if state.program.classes[cls].relay_ps:
        path.network += floor_ps(waited)
    elif cost.pace > cost.memory:
        path.queueing += floor_ps(waited)
    else:
        path.memory += floor_ps(waited)


cdef inline int finish_sending(
    State* state, LogicalProcess* source, const ActiveTransfer* active, FixedTime left_at
) except -1 nogil:
    cdef Sender* sender = &source.fabric.sender
    cdef const TransferClass* cls = &state.program.classes[active.transfer.cls]
    cdef const Cost* cost = &sender.rates.nominal[active.transfer.cls]
    cdef int128 left_ps = ceil_ps(left_at)
    cdef int64_t lines = active.transfer.lines
    cdef CriticalPath path
    if lines and state.fabric.claims != NULL:
        state.fabric.claims[2 * source.id + SENDER].transfers -= 1
    if left_ps <= state.program.stop_ps and lines:
        account_sent(
            &source.stats, cost.wire * lines, cost.memory * lines, sender.busy_since_ps, left_ps
        )
    if active.receiver == NOBODY:
        sender.requested_ps = state.kernel.now_ps
        return 0
    state.progress.transfer_ends += 1
    if left_ps <= state.program.stop_ps:
        count_sent(&source.stats, active.transfer.bytes, 1)
    if cls.pull:
        charge_sending(state, sender, active, &path)
        sent(state, source, left_ps, &path)
    if copies_cause(cls):
        release(&state.fabric.causes, <void*>active.cause)
    return 0


cdef inline int finish_receiving(
    State* state, LogicalProcess* receiver, const Transfer* transfer, int64_t begin_ps,
    const CriticalPath* path, FixedTime stored_at
) except -1 nogil:
    cdef const Cost* cost = &receiver.fabric.receiver.nominal[transfer.cls]
    cdef int64_t latency_ps = latency_of(state, transfer), lines = transfer.lines
    cdef int128 time_ps = ceil_ps(stored_at) + latency_ps - state.kernel.lookahead_ps
    if lines and state.fabric.claims != NULL:
        state.fabric.claims[2 * receiver.id + RECEIVER].transfers -= 1
    if time_ps <= state.program.stop_ps:
        count_received(&receiver.stats, origin_of(&state.program, transfer), transfer.bytes, 1)
        if lines:
            account_received(
                &receiver.stats, cost.wire * lines, cost.memory * lines, begin_ps + latency_ps,
                time_ps,
            )
    return delivered(state, receiver.id, transfer, time_ps, path)
