# Takes a participant through the steps of its rank schedule. A pushed transfer is submitted at
# once, and ends with an ACK at its source and a flag at its destination. A pulled one is submitted
# when the destination's REQUEST has come, and ends with its data.
#
# `collectives.pyx` also implements `sent` and `delivered` of `fabric/transport.pxd`.

cdef void open_collectives(State* state) noexcept nogil
# Starts steps until one has to be waited for. Returns 1 after the last.
cdef int run_steps(State* state, LogicalProcess* process, int32_t participant) except -1 nogil

# Fills in one of the transfers that a participant sends in a step, but for its iteration.
cdef void describe_send(
    const Program* program, SizeCache* size, Transfer* transfer, int32_t participant,
    const Step* step, int32_t index
) noexcept nogil
# From when a pushed transfer is stored until its source and its destination know.
cdef int64_t ack_delay(const TransferClass* cls, int64_t latency_ps) noexcept nogil
cdef int64_t flag_delay(const TransferClass* cls, int64_t latency_ps) noexcept nogil
