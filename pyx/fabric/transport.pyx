cdef int open_fabric(State* state, bint by_line, bint shortcuts) except -1 nogil:
    state.kernel.types[<int>DOORBELL].handler = on_doorbell
    open_endpoints(state)
    if state.program.links_count:
        open_links(state)
        return open_credits(state) if by_line else open_fluid(state)
    if shortcuts and not by_line and state.kernel.partitions == 1:
        open_shortcuts(state)
    return open_line_transport(state) if by_line else open_rate_transport(state)


cdef void close_fabric(State* state) noexcept nogil:
    close_shortcuts(state)
    close_credits(state)
    close_fluid(state)
    close_links(state)
    close_line_transport(state)
    close_rate_transport(state)
    close_endpoints(state)


cdef inline int32_t class_between(
    const Program* program, int32_t cls, const Transfer* transfer
) noexcept nogil:
    cdef int32_t remote = program.classes[cls].remote_cls
    if remote < 0:
        return cls
    cdef int64_t domain = program.processes[transfer.dst].domain
    if transfer.image:
        domain = program.image_domains[transfer.dst * program.copies + transfer.image]
    return cls if domain == program.processes[transfer.src].domain else remote


cdef inline int64_t latency_of(State* state, const Transfer* transfer) except -1 nogil:
    cdef int64_t latency_ps = state.program.classes[transfer.cls].latency_ps
    return latency_ps or idle_latency(state, transfer)


cdef int64_t idle_latency(State* state, const Transfer* transfer) except -1 nogil:
    return route_of(state, transfer).latency_ps


cdef inline int offer_exchange(
    State* state, int32_t participant, int32_t iteration, const CriticalPath* path
) except -1 nogil:
    return state.fabric.claims != NULL and arrive(state, participant, iteration, path)


cdef int offer_iteration(State* state, LogicalProcess* process, int32_t iteration) except -1 nogil:
    return state.shortcuts.period.laps != NULL and complete_lap(state, process, iteration)


cdef inline int announce(State* state, const Transfer* transfer) except -1 nogil:
    if transfer.lines and state.fabric.claims != NULL:
        take_side(state, sender_side(&state.program, transfer), transfer.iteration, 0)
        take_side(state, receiver_side(&state.program, transfer), transfer.iteration, 0)
    return 0


cdef inline int take_side(
    State* state, int32_t side, int32_t iteration, int64_t transfers
) except -1 nogil:
    cdef Claim* claim = &state.fabric.claims[side]
    if claim.hold != NULL:
        make_way(state, <Hold*>claim.hold)
    if claim.iteration != iteration:
        hand_over(state, side, iteration)
    claim.transfers += transfers
    return 0


cdef inline int submit(
    State* state, LogicalProcess* source, const Transfer* transfer, const CriticalPath* cause
) except -1 nogil:
    if transfer.lines and state.fabric.claims != NULL:
        if transfer.dst == NOBODY:
            take_side(state, 2 * source.id + SENDER, transfer.iteration, 1)
        else:
            take_side(state, sender_side(&state.program, transfer), transfer.iteration, 1)
            take_side(state, receiver_side(&state.program, transfer), transfer.iteration, 1)
    if state.program.classes[transfer.cls].relay_ps:
        return submit_to_nic(state, source, transfer[0], cause)
    return delay_start(state, source, transfer, transfer.dst, cause)


cdef int submit_to_nic(
    State* state, LogicalProcess* source, Transfer transfer, const CriticalPath* cause
) except -1 nogil:
    cdef int64_t at_ps = state.kernel.now_ps + state.program.classes[transfer.cls].relay_ps
    cdef Message* doorbell = post_message(
        &state.kernel, source.id, DOORBELL, source.spec.nic, at_ps, &transfer
    )
    doorbell.path = cause[0]
    return 0


cdef int on_doorbell(State* state, Event* event) except -1 nogil:
    """From here on a NIC is a sender like any other, and the destination's NIC its receiver."""
    cdef Message* doorbell = <Message*>event
    cdef int32_t receiver = state.program.processes[doorbell.transfer.dst].nic
    return delay_start(
        state, process_at(state, event.target), &doorbell.transfer, receiver, &doorbell.path
    )
