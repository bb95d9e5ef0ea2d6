# A pool of ports, for the line engine. A line takes the port that is free first.
from libc.stdint cimport int64_t

from .fixed cimport fine, larger


cdef struct Ports:
    fine* free_at  # a ring, sorted from `first` on; its owner frees it
    int64_t count
    int64_t first


cdef inline fine first_free(const Ports* ports) noexcept nogil:
    return ports.free_at[ports.first]


cdef inline fine occupy(Ports* ports, fine ready, fine wire) noexcept nogil:
    """Put a line on a port, and return when it has left. O(1) among lines of one size."""
    cdef fine left = larger(ready, first_free(ports)) + wire
    cdef int64_t hole = ports.first, before
    ports.first = hole + 1 if hole + 1 < ports.count else 0
    while hole != ports.first:
        before = (hole or ports.count) - 1
        if ports.free_at[before] <= left:
            break
        ports.free_at[hole] = ports.free_at[before]
        hole = before
    ports.free_at[hole] = left
    return left
