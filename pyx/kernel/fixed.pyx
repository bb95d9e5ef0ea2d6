cdef inline FixedTime to_fixed(int128 time_ps) noexcept nogil:
    return time_ps << FRACTION


cdef inline int128 floor_ps(FixedTime time) noexcept nogil:
    return time >> FRACTION


cdef inline int128 ceil_ps(FixedTime time) noexcept nogil:
    return (time + (to_fixed(1) - 1)) >> FRACTION


cdef inline int128 scaled(int128 number, int128 factor) noexcept nogil:
    # In two halves, so that the product cannot overflow.
    return (number >> FRACTION) * factor + ((number & (to_fixed(1) - 1)) * factor >> FRACTION)


cdef inline int128 ceil_div(int128 number, int128 divisor) noexcept nogil:
    number += divisor - 1
    if (number | divisor) >> 64:
        return number // divisor
    return <uint64_t>number // <uint64_t>divisor  # one instruction, where the other is a call


cdef inline int128 larger(int128 a, int128 b) noexcept nogil:
    return a if a > b else b


cdef inline int128 smaller(int128 a, int128 b) noexcept nogil:
    return a if a < b else b
