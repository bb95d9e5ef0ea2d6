cdef void define_events(Kernel* kernel) noexcept nogil:
    """The phases are part of the model: a change here moves timings."""
    cdef int32_t without_path = sizeof(Event) + sizeof(Transfer)

    define_event(kernel, ITERATION, PROGRESS_PHASE, sizeof(Event))
    define_event(kernel, REQUEST, PROGRESS_PHASE, sizeof(Message))
    define_event(kernel, ACK, PROGRESS_PHASE, sizeof(Message))
    define_event(kernel, RECEIVED, PROGRESS_PHASE, sizeof(Message))
    define_event(kernel, DOORBELL, PROGRESS_PHASE, sizeof(Message))
    define_event(kernel, FASTER, PROGRESS_PHASE, sizeof(Event))
    define_event(kernel, FLOW_END, PROGRESS_PHASE, sizeof(Message))
    define_event(kernel, FINISH, PROGRESS_PHASE, sizeof(Event))
    define_event(kernel, NEXT_LINE, PROGRESS_PHASE, sizeof(Event))
    define_event(kernel, LINE, PROGRESS_PHASE, without_path)
    define_event(kernel, LAST_LINE, PROGRESS_PHASE, sizeof(Message))
    define_event(kernel, CREDIT, PROGRESS_PHASE, sizeof(Event))
    define_event(kernel, SUBFLOW_SENT, PROGRESS_PHASE, sizeof(Event))
    define_event(kernel, TAIL, PROGRESS_PHASE, sizeof(Event))

    define_event(kernel, ARRIVAL, LOAD_PHASE, sizeof(Event))
    define_event(kernel, FLOW_START, LOAD_PHASE, without_path)
    define_event(kernel, SLOWER, LOAD_PHASE, sizeof(Event))
    define_event(kernel, EMPTY, LOAD_PHASE, sizeof(Message))

    define_event(kernel, ELAPSED, TIMER_PHASE, sizeof(Event))
    define_event(kernel, STEP, TIMER_PHASE, sizeof(Event))
    define_event(kernel, RATE_CHANGE, TIMER_PHASE, sizeof(Event))
    define_event(kernel, LINK_CHANGE, TIMER_PHASE, sizeof(Event))

    define_event(kernel, DISPATCH, SELECT_PHASE, sizeof(Event))

    define_event(kernel, ADMIT, ADMIT_PHASE, sizeof(Event))
    define_event(kernel, PULLED, ADMIT_PHASE, sizeof(Message))

    define_event(kernel, LINK_FREE, SEND_PHASE, sizeof(Event))
    define_event(kernel, TICK, SEND_PHASE, sizeof(Event))


cdef inline Message* post_message(
    Kernel* kernel, int32_t source, Kind kind, int32_t target, int128 time_ps,
    const Transfer* transfer
) except NULL nogil:
    cdef Message* message = <Message*>post(kernel, source, kind, target, time_ps)
    message.transfer = transfer[0]
    return message


cdef inline int32_t origin_of(const Program* program, const Transfer* transfer) noexcept nogil:
    return transfer.src * program.copies + transfer.image
