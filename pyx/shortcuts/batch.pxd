# Solves an all-to-all, or any exchange of one pushed step, as a batch. Senders get no feedback, so
# their notices are recorded once, in the sandbox. A solution shifts them by the arrivals, merges
# them in the order of their events, and runs only the receivers' queues.

cdef struct Notice:         # with its time counted from its member's arrival
    int64_t time_ps
    Kind kind               # FLOW_START, for all of a sender's flows; FASTER; FLOW_END; or EMPTY
    uint32_t remainder
    int32_t source          # members
    int32_t destination
    int64_t amount          # FLOW_END: the transfer's lines; else the new load of each flow
    FixedTime forwarded     # FLOW_END: from leaving the queue to being stored

cdef struct Script:         # of a sender; or of the empty transfers, which need no side
    Notice* first
    Notice* end
    int32_t* receivers      # the sides of its flows, in the order in which they end
    int32_t* receivers_end
    int32_t cls
    int64_t idle_ps

cdef struct Batch:          # all zero is not recorded yet
    Solution* together      # with all members arriving at 0; it has the senders' tapes
    Script* scripts         # by side, and then the empty transfers'
    Notice* notices
    CriticalPath* paths     # of each notice: what its transfer has added to its member's
    int32_t* receivers
    const int32_t* slots    # while it is recorded: each side's index

# `slots` has a zero for each side, and is left so. Returns the bytes allocated.
cdef int64_t record_batch(
    State* sandbox, const State* state, Batch* batch, const Pattern* pattern, int32_t* slots
) except -1 nogil
cdef int solve_batch(
    State* sandbox, const State* state, const Batch* batch, const Pattern* pattern,
    Solution* solution
) except -1 nogil
cdef void close_batch(Batch* batch) noexcept nogil
