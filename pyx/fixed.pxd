# Integer arithmetic finer than the clock. No result depends on floating point.
from libc.stdint cimport uint64_t


cdef extern from *:
    """
    typedef __int128 simcore_wide __attribute__((aligned(8)));
    """
    ctypedef long long wide "simcore_wide"

ctypedef wide fine  # a time or a duration in 2^-32 ps

cdef enum:
    FRACTION = 32


cdef inline fine to_fine(wide time_ps) noexcept nogil:
    return time_ps << FRACTION


cdef inline wide floor_ps(fine time) noexcept nogil:
    return time >> FRACTION


cdef inline wide ceil_ps(fine time) noexcept nogil:
    return (time + (to_fine(1) - 1)) >> FRACTION


cdef inline wide scaled(wide number, wide factor) noexcept nogil:
    """number × factor / 2^32, in two halves so that the product cannot overflow."""
    return (number >> FRACTION) * factor + ((number & (to_fine(1) - 1)) * factor >> FRACTION)


cdef inline wide ceil_div(wide number, wide divisor) noexcept nogil:
    number += divisor - 1
    if (number | divisor) >> 64:
        return number // divisor
    return <uint64_t>number // <uint64_t>divisor  # one instruction, where the other is a call


cdef inline wide larger(wide a, wide b) noexcept nogil:
    return a if a > b else b


cdef inline wide smaller(wide a, wide b) noexcept nogil:
    return a if a < b else b
