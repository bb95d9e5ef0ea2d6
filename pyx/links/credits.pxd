# The transport that carries every line over every link, under credit-based flow control: the
# executable definition of a fabric.
#
# A pull's requests take no bandwidth, so its reader acts a request's latency and a read latency
# late, when its first lines can be read. Each place in its window comes back that much later too.

cdef struct Line:
    Line* next
    Passage* passage
    const Hop* hop          # the link that it waits for, or is on
    FixedTime arrives_at    # in the queue of that link, or of the next
    int32_t place           # of that hop in its path
    int32_t length
    int64_t bytes

cdef struct Lines:          # first in, first out
    Line* first
    Line* last

cdef struct Channel:
    Lines waiting
    int64_t held            # of its buffer at the far end, in 2^-16 bytes, until the credit is back

cdef struct Transmitter:
    FixedTime free_at
    Lines on_wire           # only the first has an event
    Stripe* first_turn
    Stripe* last_turn
    bint wakes              # a LINK_FREE is on its way
    bint pushed_last        # a port's own lines and those that others pull alternate
    int64_t cost            # `line_time` is that of a line of this cost
    FixedTime line_time

cdef struct Credits:        # this transport's state
    Transmitter* transmitters  # by link
    Channel* channels       # link × channel
    Pool lines
    Pool stripes

cdef int open_credits(State* state) except -1 nogil
cdef void close_credits(State* state) noexcept nogil
