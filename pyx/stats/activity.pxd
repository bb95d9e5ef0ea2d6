# What a logical process's operations have been doing, and the critical path through them.

cdef enum Work:
    HOST_WORK, COMPUTE_WORK
    UNSIMULATED_WORK, EXCHANGE_WORK  # communication: a bare duration, or one with transfers

cdef struct Activity:       # all zero is empty
    int32_t computing       # operations under way
    int32_t exchanging
    int64_t since_ps        # the totals reach up to here
    int64_t compute_ps
    int64_t overlapped_ps   # exchanging while computing
    int64_t exposed_ps      # exchanging alone
    CriticalPath path       # to the latest end of an operation, which is what starts the next
    int64_t path_ps
    Utilisation* cores      # owned
    Tape* tape              # if set, their work is written there instead

# Sets `path` to that of the end of the operation's duration. Of compute's nominal duration, memory
# sets `memory_ps` and the host `host_ps`.
cdef void account_start(
    Activity* activity, Work work, CriticalPath* path, int64_t now_ps, int64_t duration_ps,
    int64_t nominal_ps, int64_t memory_ps, int64_t host_ps
) noexcept nogil
cdef void account_end(Activity* activity, Work work, int64_t now_ps) noexcept nogil
# Makes `path` the critical one if it is later than the last, or is known to start something.
cdef void extend_path(
    Activity* activity, const CriticalPath* path, int64_t now_ps, bint starts_others
) noexcept nogil
cdef void account_until(Activity* activity, int64_t now_ps) noexcept nogil
cdef void play_compute(Activity* activity, const Tape* tape, int64_t origin_ps) noexcept nogil
# Adds to the totals, so many times, what they have gained since `before`.
cdef void repeat_activity(Activity* activity, const Activity* before, int64_t times) noexcept nogil
