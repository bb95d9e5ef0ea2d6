# The chain of causes that led to some moment, as the time spent in each way. All that is left, up
# to that moment, was latency. Every dependency carries a path, so the critical path needs no log.

cdef struct CriticalPath:
    int64_t compute
    int64_t stragglers  # compute beyond its nominal duration
    int64_t host
    int64_t software
    int64_t link        # at a sender whose ports are its limit
    int64_t memory      # at a sender or a receiver whose memory is, or in a kernel bound by it
    int64_t queueing    # at a receiver whose ports are
    int64_t network     # at a NIC
    int64_t backpressure  # these two: see links/passage.pxd
    int64_t window
    int64_t unsimulated  # communication that keeps a recorded time

cdef void copy_path(CriticalPath* path, const CriticalPath* cause) noexcept nogil
cdef void add_path(CriticalPath* path, const CriticalPath* more, int64_t times) noexcept nogil
# Breaks a tie between two paths, whatever the order in which they came.
cdef bint outranks(const CriticalPath* path, const CriticalPath* other) noexcept nogil
