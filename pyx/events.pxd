# The model's events. `events.pyx` has the table of their phases; each part sets its own handlers.
#
# Those marked * have direct delivery where one partition holds every logical process. That is
# exact. Notices to receivers all take the lookahead and keep the order of the phases that give
# them, so they are given in the very order in which they fall due. Completions only lower a count
# and raise a maximum, in any order.

cdef enum Kind:
    # workload
    ITERATION    # to itself: the last iteration has ended
    DISPATCH     # to itself: start the operations that are ready
    ELAPSED      # timer: operation `value` has waited out its duration
    STEP         # timer: the transfers of its step have ended
    REQUEST      # pull, to the source
    ACK          # * push, to the source
    RECEIVED     # * to the destination: the flag (push) or the data (pull) has come
    # fabric
    DOORBELL     # to the source's NIC: carry this transfer
    ADMIT        # to itself: admit the transfers whose start delay is over
    EMPTY        # to the destination: a transfer of no bytes
    RATE_CHANGE  # to itself, after all other timers: a fault begins or ends
    # the rate transport
    FLOW_START   # * to the destination; `value` is the sender's period
    SLOWER       # * to all of a sender's destinations: its period is now `value`
    FASTER       # * likewise
    FLOW_END     # * to the destination; `value` is how long the last line lags
    FINISH       # to itself: the first active transfer has been sent
    # the line transport
    NEXT_LINE    # to itself: the next line can go
    LINE         # to the destination; `value` is the time with its fraction
    LAST_LINE
    # links
    LINK_CHANGE  # timer: a fault begins or ends
    ARRIVAL      # timer: the first line on link `value` joins its next queue
    CREDIT       # `value` is a channel, and then how much of its buffer is free again
    LINK_FREE    # link `value` may send
    SUBFLOW_SENT  # these three have a record as `value`: a source, a subflow and a region
    TAIL
    TICK
    # shortcuts
    PULLED       # to itself: its data of a solved exchange has all been sent; it leaves at `value`

cdef enum:
    NOBODY = -1  # as a destination: the lines of pull's requests, which only take time

cdef struct Transfer:
    int64_t bytes
    int64_t lines
    int32_t src             # logical processes
    int32_t dst
    int32_t cls
    int32_t image           # of `dst`, in a folded Program; else 0
    uint32_t remainder      # 0 when submitted; rate: of each round after its turn, in 2^-32
    int32_t src_participant  # these four mean nothing to the fabric
    int32_t dst_participant
    int32_t step
    int32_t iteration

cdef struct Message:        # an event about a transfer
    Event event
    Transfer transfer
    int64_t begin_ps        # when the transfer began to take turns
    CriticalPath path       # these two are left out of a FLOW_START and a LINE

# Its source, for the statistics of its destination.
cdef int32_t origin_of(const Program* program, const Transfer* transfer) noexcept nogil
cdef void define_events(Kernel* kernel) noexcept nogil
cdef Message* post_message(
    Kernel* kernel, int32_t source, Kind kind, int32_t target, int128 time_ps,
    const Transfer* transfer
) except NULL nogil
