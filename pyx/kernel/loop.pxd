# Schedules and handles the events of one partition: a range of logical processes. A handler touches
# one logical process, and reaches the others only by an event at least a lookahead away, or by
# direct delivery. Events for other partitions wait in outboxes.

cdef struct State  # of the model; the kernel only passes it on

ctypedef int (*Handler)(State* state, Event* event) except -1 nogil

cdef enum:
    EVERYBODY = -2  # as a target

cdef struct EventType:
    Phase phase
    int32_t size    # of its record, in bytes
    Handler handler

cdef struct Outbox:  # event records end to end
    char* records
    int64_t size
    int64_t capacity
    int64_t earliest_ps  # of those, if there are any

cdef struct Kernel:
    int64_t now_ps
    int128 reached           # the highest key of an event handled
    int64_t lookahead_ps
    int64_t direct_until_ps  # see `is_direct`; -1 turns direct delivery off
    int64_t work             # elementary steps of this `run`; handlers add their loops
    int32_t total            # logical processes, in all partitions
    int32_t first
    int32_t count
    int32_t partitions
    uint64_t* counters       # by logical process: how many events it has posted
    const int64_t* partition_of
    Outbox* outboxes         # by partition; this one's stays empty
    Pool events
    int32_t event_size       # the largest of `types`
    Queue queue
    EventType types[<int>MAX_KINDS]
    Queue suspended          # these two: the present, while the clock is rewound
    int64_t present_ps

# The caller has set the range, the partitions and the lookahead.
cdef int open_kernel(Kernel* kernel) except -1 nogil
cdef void close_kernel(Kernel* kernel) noexcept nogil
cdef void define_event(Kernel* kernel, int32_t kind, Phase phase, int32_t size) noexcept nogil

# Handles the events before `end_ps`, or as many of them as the work budget pays for.
cdef int run(Kernel* kernel, State* state, int64_t end_ps, int64_t work_budget) except -1 nogil

# Schedules an event, and returns its record for the caller to fill in before posting another.
cdef Event* post(
    Kernel* kernel, int32_t source, int32_t kind, int32_t target, int128 time_ps
) except NULL nogil
# Schedules an event to oneself, with `number` as its value and as its order among ties.
cdef int set_timer(
    Kernel* kernel, int32_t source, int32_t kind, int32_t number, int128 time_ps
) except -1 nogil
# Schedules one bare Event for all logical processes, a lookahead from now.
cdef int broadcast(Kernel* kernel, int32_t source, int32_t kind, int128 value) except -1 nogil
# Queues the records of another partition's outbox.
cdef int receive_events(Kernel* kernel, const char* records, int64_t size) except -1 nogil

# Whether a message may be handled at once, by a call in place of an event. The model says for
# which kinds that is exact.
cdef bint is_direct(const Kernel* kernel, int128 time_ps) noexcept nogil
# Raise for a time past the clock's end, in the past, or inside the lookahead.
cdef int check_clock(int128 time_ps) except -1 nogil
cdef int check_time(
    const Kernel* kernel, int32_t source, int32_t target, int128 time_ps
) except -1 nogil
