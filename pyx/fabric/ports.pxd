# A pool of ports, for the line transport. A line takes the port that is free first.

cdef struct Ports:
    FixedTime* free_at  # a ring, sorted from `first` on; its owner frees it
    int64_t count
    int64_t first

cdef int open_ports(Ports* ports, int64_t count, int64_t most) except -1 nogil
cdef FixedTime first_free(const Ports* ports) noexcept nogil
# Serializes a line on a port, and returns when it has left. O(1) among lines of one size.
cdef FixedTime serialize(Ports* ports, FixedTime ready_at, FixedTime wire) noexcept nogil
# Lines on their way out still leave, and the new set of ports starts after them.
cdef void change_ports(Ports* ports, const RateChange* change) noexcept nogil
