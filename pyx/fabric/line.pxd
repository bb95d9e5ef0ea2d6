# The transport that carries every line through every port: the executable definition of the model.

cdef struct RoundRobin:     # transfers in turn
    ActiveTransfer* first
    ActiveTransfer* last
    int64_t count

cdef struct LineSender:
    RoundRobin reading      # the active transfers that read memory
    RoundRobin others
    int64_t deficit         # spreads the turns of `others` evenly among those of `reading`
    RoundRobin* next        # whose first transfer goes next; NULL while idle
    FixedTime turn_at       # and when
    FixedTime memory_free_at
    Ports ports

cdef struct LineReceiver:   # its queue, and so its changes, run ahead of the clock
    Ports ports             # the switch ports that face this process
    FixedTime memory_free_at

cdef struct LineEndpoint:   # this transport's state in a logical process
    LineReceiver receiver
    LineSender sender

cdef int open_line_transport(State* state) except -1 nogil
cdef void close_line_transport(State* state) noexcept nogil
