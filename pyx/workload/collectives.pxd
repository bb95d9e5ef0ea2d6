# Takes a participant through the steps of its rank schedule. A pushed transfer is submitted at
# once, and ends with an ACK at its source and a flag at its destination. A pulled one is submitted
# when the destination's REQUEST has come, and ends with its data.
#
# `collectives.pyx` also implements `sent` and `delivered` of `fabric/transport.pxd`.

cdef void open_collectives(State* state) noexcept nogil
# Starts steps until one has to be waited for. Returns 1 after the last.
cdef int run_steps(State* state, LogicalProcess* process, int32_t participant) except -1 nogil
