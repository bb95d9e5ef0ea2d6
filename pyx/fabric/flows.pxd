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

cdef struct SenderFlows:    # to the receivers of this partition
    FixedTime period
    Flow* flows
    int32_t size
    int32_t capacity
    int32_t* index_of       # for each receiver, its index in `flows`; 0 for the first or for none

cdef struct Flows:          # the rate transport's state in a partition
    SenderFlows* by_sender  # of any partition
    Pool surpluses

cdef int join_flow(
    State* state, int32_t sender, LogicalProcess* receiver, int32_t cls, FixedTime period,
    int64_t now_ps
) except -1 nogil
# Also finishes the transfer, whose last line lags the fluid by `lag`.
cdef int leave_flow(
    State* state, int32_t sender, LogicalProcess* receiver, const Transfer* transfer,
    int64_t begin_ps, CriticalPath* path, FixedTime lag, int64_t now_ps
) except -1 nogil
cdef void set_period(State* state, int32_t sender, FixedTime period, int64_t now_ps) noexcept nogil
