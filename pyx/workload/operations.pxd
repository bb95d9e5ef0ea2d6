# Runs a logical process's operations: dependencies, streams and iterations.

cdef struct OpInstance:     # an operation under way
    int64_t end_ps          # the latest end among the transfers of its step that it knows of
    int32_t participant     # or -1
    bint stands_in          # see `StandIn`
    CriticalPath latest     # to that end
    CriticalPath sending    # to the end of the start delay of the transfers that it pushes

cdef struct OpState:        # in the current iteration
    OpInstance* instance    # while it runs
    int32_t pending         # operations that it waits for; once started, transfers of its step
    int32_t step            # into the Program's steps; -1 before the first

cdef struct Stream:
    bint busy
    Heap ready              # operations that found the stream busy, by index

cdef struct SizeCache:      # of the last transfer addressed; the next is mostly the same
    int128 shares
    int64_t parts
    int64_t line_bytes
    int64_t bytes
    int64_t lines

cdef struct Rank:           # the workload's state in a logical process
    int32_t iteration       # -1 before the first
    bint dispatching        # a DISPATCH is on its way
    OpState* ops
    UnexpectedQueue unexpected
    SizeCache size
    int64_t open_ops        # of this iteration
    int64_t unsent          # pull: transfers of this iteration whose data has not left
    int128 sent_by_ps       # when the last line of the others has left
    int64_t sent_at_ps      # when it last learnt of that
    Stream* streams
    Heap ready              # by index
    int64_t* log            # for each iteration: start and end of each operation, then its own end
    int64_t log_bytes       # allocated
    const RateChange* next_change
    int64_t slowdown        # of compute, in 2^-32
    CriticalPath sent_path  # to `sent_by_ps`

cdef struct Workload:       # its state in a partition
    uint64_t seed
    Pool instances
    Pool unexpected

cdef int open_workload(State* state, uint64_t seed) except -1 nogil
cdef void close_workload(State* state) noexcept nogil
cdef int end_iteration_if_done(State* state, LogicalProcess* process) except -1 nogil
# These two are for a process between iterations: logs the last one again, and lets it go on.
cdef int repeat_iteration(
    State* state, LogicalProcess* process, int64_t times, int64_t period_ps
) except -1 nogil
cdef int resume(State* state, LogicalProcess* process, int64_t time_ps) except -1 nogil
# Moves the log out, so that only one process's is ever held twice: (spans, ends of iterations).
cdef tuple take_log(LogicalProcess* process)
