# Without an overload or a window that binds, subflows only start and end. Otherwise the links that
# are joined to the trouble by subflows form a region, which ticks until it is steady again. Regions
# merge when a subflow joins them, and traffic outside them costs nothing and feels nothing.
#
# A tick takes two passes over the region's queues:
#
# 1. Last link first. Shares each backlog among its legs, and limits each queue to the rate that
#    would just fill its buffer in one step, counting what will stay at the next queues.
# 2. First link first. Each leg passes on what arrives and what it holds, scaled to the service.

cdef struct Region:
    Subflow* finished       # whose tails are through, though some of their fluid is not
    FluidQueue** queues     # all those of its links
    int32_t count
    int32_t room
    bint sorted
    int64_t ticked_ps
    int64_t tick_ps         # a TICK at any other time is stale
    double step_ps
    double base_ps          # a step that is short against the time to fill a buffer
    double least_ps

cdef void open_regions(State* state) noexcept nogil
cdef void close_regions(State* state) noexcept nogil
# If any link of a new subflow is in a region, takes the others in too.
cdef int follow_regions(State* state, Subflow* subflow) except -1 nogil
# Puts the link in a region if it is in none, and brings the next tick forward.
cdef int hurry_tick(State* state, FluidLink* link) except -1 nogil
