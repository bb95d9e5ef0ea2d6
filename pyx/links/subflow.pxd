# The part of a transfer that takes one path. Its source sends it; then its tail, the last line,
# waits at each queue for the backlog that it finds there.

cdef struct Subflow:        # its legs follow it in memory
    Subflow* next           # among the tails at a queue, or a region's finished subflows
    Passage* passage        # NULL once its tail is through
    const Hop* hops         # of its legs
    double lines
    double bytes
    double read_cost        # a push: bytes of HBM for one line
    double end_clock
    double latency_ps       # from when the fluid has left its source
    double round_trip_ps    # a pull's, when idle
    double due              # what the queue at its tail will have served when that is through
    int64_t begin_ps
    int32_t first_place     # in its path
    int32_t count           # of legs
    int32_t tail            # the next leg that its tail must pass
    bint in_region

cdef int open_fluid(State* state) except -1 nogil
cdef void close_fluid(State* state) noexcept nogil
cdef Leg* legs_of(const Subflow* subflow) noexcept nogil
cdef Subflow* subflow_of(const Leg* leg) noexcept nogil
cdef void retire(State* state, Subflow* subflow) noexcept nogil
# After a change to a source's subflows or to its service: gives them its new pace.
cdef int update_source(State* state, Source* source) except -1 nogil
# After a change to the rates of a GPU's ports: shares its HBM anew, and tells their subflows.
cdef int update_ports(State* state, int32_t gpu) except -1 nogil
