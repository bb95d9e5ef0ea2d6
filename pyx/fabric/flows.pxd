# What the receivers of the rate transport know of each sender. A sender's notices come as FLOW_END,
# FASTER, SLOWER, FLOW_START, so no flow is ever paired with a period that it did not have.

cdef struct Surplus:        # of a flow; kept apart, since only degraded receivers have any
    FixedTime work
    int64_t load

cdef struct Flow:           # all that one sender is sending to one receiver
    LogicalProcess* receiver
    FixedTime work          # of one line of each transfer
    int64_t load            # its part of the receiver's
    Surplus* surplus        # or NULL
    uint32_t key            # the receiver and, in a folded Program, its image
    int32_t next            # in its bucket: an index into `flows`, plus 1; 0 ends the chain

cdef struct SenderFlows:    # to the receivers of this partition
    FixedTime period
    Flow* flows
    int32_t size
    int32_t capacity        # a power of two
    int32_t* buckets        # of a chained hash table by key; as many as `capacity`

cdef struct Flows:          # the rate transport's state in a partition
    SenderFlows* by_sender  # of any partition
    Pool surpluses

cdef int join_flow(
    State* state, int32_t sender, LogicalProcess* receiver, const Transfer* transfer,
    FixedTime period, int64_t now_ps
) except -1 nogil
# Also finishes the transfer, whose last line lags the fluid by `lag`.
cdef int leave_flow(
    State* state, int32_t sender, LogicalProcess* receiver, const Transfer* transfer,
    int64_t begin_ps, CriticalPath* path, FixedTime lag, int64_t now_ps
) except -1 nogil
cdef void set_period(State* state, int32_t sender, FixedTime period, int64_t now_ps) noexcept nogil
# Of a flow with that much work in each period of its sender.
cdef int64_t load_of(FixedTime work, FixedTime period) noexcept nogil
