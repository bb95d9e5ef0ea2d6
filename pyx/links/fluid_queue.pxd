# The transport that carries transfers over the links as fluids. Its parts:
#
#   fluid_queue   a channel of a link, with a backlog and a rate of service
#   source        a port or a reader, which shares its rate among subflows on a virtual clock
#   subflow       the part of a transfer that takes one path, from its start to its last line
#   region        the links that contend, and the ticks that work out their backpressure
#
# It uses doubles, by + − × ÷ alone and in a fixed order, so every machine rounds alike. Amounts
# are bytes on the link, or lines where they are of one subflow; rates are those in each ps.
# Fluid takes no time to cross a link: a subflow's latency is added at its end.

cdef struct Leg:            # one subflow at one queue; a subflow's legs are adjacent
    double flux             # lines arriving in each ps; at a source, leaving
    double held             # at a source: its weight, the lines that it gets in each turn
    double cost             # bytes of one line
    FluidQueue* queue
    int32_t slot            # in the queue's legs
    int32_t place           # among the subflow's

cdef struct FluidLink:
    double capacity
    double byte_ps          # its inverse
    double buffer           # of each channel, in whole lines; 0 is unlimited
    double loop_ps          # of a credit
    double line_ps          # of a plain line, on one real link
    double output           # of all its queues
    int32_t blocked         # how many of them wait for credit
    int32_t legs
    int32_t queue_count
    FluidQueue* queues      # one for each channel and then, at a port or a reader, the source's
    Source* source
    Meter* meter
    Region* region          # NULL while nothing contends for it
    int64_t ticked_ps       # when it last left one, or -1

cdef struct FluidQueue:
    FluidLink* link
    Leg** legs
    int32_t count
    int32_t room
    bint is_source
    bint is_last            # of its subflows' paths
    bint blocked
    int64_t order           # every path goes from lower to higher
    double input
    double output
    double limit            # what its credit allows
    double service          # that, after sharing the link with its other queues
    double passing          # the share of a change in its input that it passes on at once
    # The rest changes only in a region.
    int64_t at_ps
    double backlog
    double held             # by its legs
    double incoming         # its next input, while a tick adds that up
    double served
    double gain             # the share of the time in which its backlog advances, for stability
    double wait_ps
    double stay             # the share of what it holds that will still be there a step later
    double holding          # at the next queues, out of its buffer
    double staying          # the part of that which will stay
    double counted          # these two: while a tick adds up one next queue's part
    FluidQueue* next_feeder
    Subflow* first_tail     # subflows whose last line waits here beyond the next tick
    Subflow* last_tail

cdef struct Fluid:          # this transport's state
    FluidLink* links
    FluidQueue* queues
    Source* sources
    double* levels          # by GPU: the most that each real port may read from HBM
    Source** touched        # room for a list of sources
    Pool subflows[<int>LONGEST_PATH]  # by their number of legs
    Pool regions
    uint64_t started        # subflows

cdef int open_fluid_links(State* state) except -1 nogil
cdef void close_fluid_links(State* state) noexcept nogil
# Takes over the link's present rate, and sets its queues as they are without contention.
cdef void set_capacity(FluidLink* link, const LinkState* state) noexcept nogil
cdef double idle_limit(const FluidLink* link) noexcept nogil
cdef void reset_queue(FluidQueue* queue) noexcept nogil

cdef int add_leg(FluidQueue* queue, Leg* leg) except -1 nogil
cdef void remove_leg(Leg* leg, int64_t now_ps) noexcept nogil
cdef void advance_queue(FluidQueue* queue, int64_t now_ps) noexcept nogil
# Gives a subflow, by its first leg, a new rate, and passes that on as far as the queues let it.
# Returns whether it overloads any.
cdef bint feed(Leg* leg, double rate, int64_t now_ps) noexcept nogil
cdef bint is_overloaded(const FluidQueue* queue) noexcept nogil
# Brings the link's meter up to the queue's present output.
cdef void meter_queue(FluidQueue* queue, int64_t now_ps) noexcept nogil
cdef void set_output(FluidQueue* queue, double output, bint blocked, int64_t now_ps) noexcept nogil
# A time so much later, to the nearest ps, or past the clock's end.
cdef int128 later_by(int64_t now_ps, double duration_ps) noexcept nogil
