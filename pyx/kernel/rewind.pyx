from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport INT64_MAX


cdef enum:
    EVENTS_PER_SIGNAL_CHECK = 1 << 16


cdef void rewind(Kernel* kernel, int64_t time_ps) noexcept nogil:
    kernel.queue, kernel.suspended = kernel.suspended, kernel.queue
    kernel.present_ps, kernel.now_ps = kernel.now_ps, time_ps


cdef int catch_up(Kernel* kernel, State* state) except -1 nogil:
    cdef int128 last = kernel.reached
    cdef int64_t handled = 0
    cdef Event* event
    # An event posted late has a higher count than it would have had. In the last phase a source's
    # events are all alike, so there the count must not hold it back.
    if <uint64_t>last >= order_of(ADMIT_PHASE, 0, 0):
        last |= (<int64_t>1 << COUNTER_BITS) - 1
    while kernel.queue.runs.size and first_key(&kernel.queue) <= last:
        event = dequeue(&kernel.queue)
        kernel.now_ps = event.time_ps
        kernel.types[event.kind].handler(state, event)
        release(&kernel.events, event)
        handled += 1
        if not handled % EVENTS_PER_SIGNAL_CHECK:
            check_signals()
    while kernel.queue.runs.size:
        enqueue(&kernel.suspended, dequeue(&kernel.queue))
    kernel.queue, kernel.suspended = kernel.suspended, kernel.queue
    kernel.now_ps = kernel.present_ps
    return 0


cdef int drain(Kernel* kernel, State* state) except -1 nogil:
    cdef int64_t work = kernel.work
    run(kernel, state, INT64_MAX, INT64_MAX)
    kernel.work += work
    return 0


cdef void restart_clock(Kernel* kernel) noexcept nogil:
    kernel.now_ps = kernel.reached = 0


cdef int check_signals() except -1 nogil:
    with gil:
        return PyErr_CheckSignals()


cdef void pass_until(Kernel* kernel, int64_t time_ps) noexcept nogil:
    kernel.reached = key_at(time_ps, <uint64_t>-1)


cdef inline bint has_expired(
    const Kernel* kernel, int32_t source, int32_t number, int64_t time_ps
) noexcept nogil:
    return key_at(time_ps, order_of(TIMER_PHASE, source, number)) <= kernel.reached


cdef inline bint has_passed(
    const Kernel* kernel, int32_t source, int32_t kind, int64_t time_ps
) noexcept nogil:
    return key_at(time_ps, order_of(kernel.types[kind].phase, source, 0)) <= kernel.reached
