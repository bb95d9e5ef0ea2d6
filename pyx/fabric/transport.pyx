cdef int open_fabric(State* state, bint by_line) except -1 nogil:
    state.kernel.types[<int>DOORBELL].handler = on_doorbell
    open_endpoints(state)
    return open_line_transport(state) if by_line else open_rate_transport(state)


cdef void close_fabric(State* state) noexcept nogil:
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


cdef inline int submit(
    State* state, LogicalProcess* source, const Transfer* transfer, const CriticalPath* cause
) except -1 nogil:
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
