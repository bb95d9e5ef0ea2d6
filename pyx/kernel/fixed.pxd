# Integer arithmetic finer than the clock.

cdef extern from *:
    """
    typedef __int128 simcore_int128 __attribute__((aligned(8)));
    """
    ctypedef long long int128 "simcore_int128"

ctypedef int128 FixedTime  # a time or a duration in 2^-32 ps

cdef enum:
    FRACTION = 32

cdef FixedTime to_fixed(int128 time_ps) noexcept nogil
cdef int128 floor_ps(FixedTime time) noexcept nogil
cdef int128 ceil_ps(FixedTime time) noexcept nogil
cdef int128 scaled(int128 number, int128 factor) noexcept nogil  # number × factor / 2^32
cdef int128 ceil_div(int128 number, int128 divisor) noexcept nogil
cdef int128 larger(int128 a, int128 b) noexcept nogil
cdef int128 smaller(int128 a, int128 b) noexcept nogil
