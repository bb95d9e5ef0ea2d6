# All that the workload knows of the fabric. It submits a transfer; a transport, `rate` or `line`,
# carries it; and the fabric calls `sent` and `delivered`. Users choose the transport as the
# `engine`. What a transport must implement is at the top of endpoint.pxd.

cdef int open_fabric(State* state, bint by_line) except -1 nogil
cdef void close_fabric(State* state) noexcept nogil

# The class in which a transfer of an exchange of class `cls` goes between its two logical processes.
cdef int32_t class_between(
    const Program* program, int32_t cls, const Transfer* transfer
) noexcept nogil

# Begins a transfer's start delay, at its source or, between domains, at the source's NIC. `cause`
# is the path to the end of that delay. In a push it must last until the transfer is delivered.
cdef int submit(
    State* state, LogicalProcess* source, const Transfer* transfer, const CriticalPath* cause
) except -1 nogil

# The workload implements these two. Either may be called before the time that it is given.

# The last line of a pulled transfer leaves its source. The source of a push waits for an ACK.
cdef int sent(
    State* state, LogicalProcess* source, int128 left_ps, const CriticalPath* path
) except -1 nogil
# The last line is stored at logical process `at`: the destination, or the destination's NIC.
cdef int delivered(
    State* state, int32_t at, const Transfer* transfer, int128 time_ps, const CriticalPath* path
) except -1 nogil
