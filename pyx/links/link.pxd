# The links of a Program that has them, and what both of their transports share. They are never
# partitioned, so their events may hold pointers, and all name logical process 0.
#
# Each GPU has three links of its own after the wires: its READER, whose buffer is its window of
# loads, and its HBM, for READS and for WRITES. Only a pull goes through the first two.

cdef enum:
    READER, READS, WRITES, OWN_LINKS
    FIRST_WIRE = 2          # the place of a path's first wire, after the reader and the reads

cdef enum Routing:
    SPRAY, WEIGHTED, HASH

cdef struct LinkState:
    const Link* spec
    int64_t Bps             # of one real link; while it is down, what it has left drains at this
    bint down

cdef struct Links:
    LinkState* states       # NULL in a Program without links
    Meter* meters
    History history
    double* carried         # job × link: bytes of data
    const LinkChange* next_change
    Routes routes
    Passage* passages       # those under way
    Pool passage_pool
    FlowLog flows

cdef int open_links(State* state) except -1 nogil
cdef void close_links(State* state) noexcept nogil
cdef int32_t own_link(const Program* program, int32_t gpu, int32_t which) noexcept nogil
cdef bint is_port(const Program* program, const Link* link) noexcept nogil
# What a line of that class takes of the link at that place in its path, in 2^-16 bytes.
cdef int64_t cost_at(const TransferClass* cls, int32_t place, int32_t length) noexcept nogil
# Every handler of an event calls this before it touches a meter.
cdef void sample_links(State* state) noexcept nogil
# Applies the changes that are due, and sets the timer of the next, for the transport to handle.
cdef int change_links(State* state) except -1 nogil
# Schedules an event whose value is that record.
cdef int post_record(State* state, Kind kind, void* record, int128 time_ps) except -1 nogil
cdef void* record_in(const Event* event) noexcept nogil
