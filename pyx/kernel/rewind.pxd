# Runs events that were left out at the time, and that nothing since has depended on.

# Sets the clock back, with an empty queue for those events.
cdef void rewind(Kernel* kernel, int64_t time_ps) noexcept nogil
# Handles those that would have been handled by now, and adds the others to the present's queue.
cdef int catch_up(Kernel* kernel, State* state) except -1 nogil
# Makes all up to a time count as handled.
cdef void pass_until(Kernel* kernel, int64_t time_ps) noexcept nogil

# Whether such a timer, or such an event to oneself, would have been handled by now.
cdef bint has_expired(
    const Kernel* kernel, int32_t source, int32_t number, int64_t time_ps
) noexcept nogil
cdef bint has_passed(
    const Kernel* kernel, int32_t source, int32_t kind, int64_t time_ps
) noexcept nogil

# Handles every event, however late. With none left, the clock may start again from 0.
cdef int drain(Kernel* kernel, State* state) except -1 nogil
cdef void restart_clock(Kernel* kernel) noexcept nogil
# Lets Python see Ctrl-C during a long piece of work.
cdef int check_signals() except -1 nogil
