# What the fabric can do with a participant whose exchange it has taken over.

cdef struct StandIn:        # goes through a participant's steps, and then ends no operation
    OpInstance instance
    OpState real            # these two are put back afterwards
    int32_t iteration

# Lets the participant end at that time, with that path, and without any step.
cdef int skip_steps(
    State* state, int32_t participant, int64_t end_ps, const CriticalPath* path
) except -1 nogil
# Lets it start its first step at that time, with that path. This takes back a skip.
cdef int restart_steps(
    State* state, int32_t participant, int64_t start_ps, const CriticalPath* path
) except -1 nogil
# Keeps a process's iteration from ending until one more call of `sent`.
cdef void offer_data(LogicalProcess* process) noexcept nogil

cdef void stand_in(
    State* state, StandIn* substitute, int32_t participant, int32_t iteration
) noexcept nogil
cdef void stand_down(State* state, const StandIn* substitute) noexcept nogil
