# All that the workload knows of the fabric. It submits a transfer; a transport, `rate` or `line`,
# carries it; and the fabric calls `sent` and `delivered`. Users choose the transport as the
# `engine`, and each has a second form, in links/, for a Program with links. What a transport must
# implement is at the top of endpoint.pxd.

cdef int open_fabric(State* state, bint by_line, bint shortcuts) except -1 nogil
cdef void close_fabric(State* state) noexcept nogil

# The class in which a transfer of an exchange of class `cls` goes between its two processes.
cdef int32_t class_between(
    const Program* program, int32_t cls, const Transfer* transfer
) noexcept nogil
# Of its control messages, each way.
cdef int64_t latency_of(State* state, const Transfer* transfer) except -1 nogil

# Offers the fabric a whole exchange, one participant at a time, as each is about to start its
# steps. If this returns 1 it must not: the fabric will call `skip_steps` or `restart_steps`.
cdef int offer_exchange(
    State* state, int32_t participant, int32_t iteration, const CriticalPath* path
) except -1 nogil
# Likewise an iteration that a process is about to begin: the fabric will call `resume`.
cdef int offer_iteration(State* state, LogicalProcess* process, int32_t iteration) except -1 nogil
# Warns of a transfer that will be submitted, since its destination is asking for it.
cdef int announce(State* state, const Transfer* transfer) except -1 nogil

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
