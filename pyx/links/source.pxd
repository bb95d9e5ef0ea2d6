# A port or a reader, which gives each transfer one line in each turn. Its virtual clock counts the
# turns, so a change of rate leaves the order in which subflows end untouched.

cdef struct Source:
    FluidQueue* queue
    int32_t gpu
    bint is_reader
    bint shares_memory      # the GPU's ports together could outrun its HBM
    bint touched            # is in `Fluid.touched`
    Heap ends               # the subflows that it is sending, by the turn in which each ends
    double clock
    int64_t at_ps
    double pace             # turns in each ps
    double fed_pace         # the one that its subflows' legs have
    double turn_bytes       # of one turn
    double turn_reads       # likewise, from HBM
    double turn_lines
    double reading          # its part of the GPU's reads, in each ps
    int64_t end_ps          # a SUBFLOW_SENT at any other time is stale
    double requested        # a reader's bytes since it was idle
    double in_flight        # a reader's bytes, on their round trip
    int64_t since_ps        # when it was last idle

cdef int open_sources(State* state) except -1 nogil
cdef void close_sources(State* state) noexcept nogil
cdef void advance_source(State* state, Source* source) noexcept nogil
cdef int join_source(State* state, Source* source, Subflow* subflow) except -1 nogil
# Takes out the subflow that ends first. Its leg stays, with no weight, until it is retired.
cdef Subflow* leave_source(Source* source) noexcept nogil
cdef Subflow* first_to_end(const Source* source) noexcept nogil
# Sets its pace from its queue's service, and its share of HBM.
cdef void set_pace(State* state, Source* source) noexcept nogil
# Schedules its next SUBFLOW_SENT, unless a tick will come first.
cdef int plan_end(State* state, Source* source) except -1 nogil
# Shares a GPU's HBM reads equally among its real ports, of which each takes only what it can send.
cdef void share_reads(State* state, int32_t gpu) noexcept nogil
# How much later than the fluid a reader requests the last line of a subflow that has just ended.
cdef double window_lag(const Source* reader, const Subflow* subflow) noexcept nogil
# What its window allows a reader to request in the coming step.
cdef double window_limit(
    Source* reader, double elapsed_ps, double step_ps, int64_t now_ps
) noexcept nogil
