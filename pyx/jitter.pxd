# Counter-based draws: a pure function of (seed, rank, operation, iteration).
from libc.stdint cimport int64_t, uint64_t

from .fixed cimport larger, wide


cdef inline uint64_t mix(uint64_t state) noexcept nogil:
    """One step of SplitMix64 (Steele, Lea and Flood, 2014)."""
    state += 0x9E3779B97F4A7C15ULL
    state = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9ULL
    state = (state ^ (state >> 27)) * 0x94D049BB133111EBULL
    return state ^ (state >> 31)


cdef inline wide jittered(
    int64_t duration_ps,
    int64_t jitter,
    uint64_t seed,
    uint64_t rank,
    uint64_t op,
    uint64_t iteration,
) noexcept nogil:
    """The duration times max(0, 1 + jitter * z), z having mean 0 and variance 1."""
    cdef uint64_t key = mix(mix(mix(mix(seed) ^ rank) ^ op) ^ iteration), bits, word
    cdef int64_t z = -6 * 0xFFFF  # in 2^-16: twelve draws of 16 bits, centred
    for word in range(3):
        bits = mix(key + word)
        z += (bits & 0xFFFF) + (bits >> 16 & 0xFFFF) + (bits >> 32 & 0xFFFF) + (bits >> 48)
    return larger(0, duration_ps + (<wide>duration_ps * jitter * z >> 48))
