cdef inline uint64_t mix(uint64_t state) noexcept nogil:
    """One step of SplitMix64 (Steele, Lea and Flood, 2014)."""
    state += 0x9E3779B97F4A7C15ULL
    state = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9ULL
    state = (state ^ (state >> 27)) * 0x94D049BB133111EBULL
    return state ^ (state >> 31)


cdef int64_t draw_normal(uint64_t seed, uint64_t x, uint64_t y, uint64_t z) noexcept nogil:
    cdef uint64_t key = mix(mix(mix(mix(seed) ^ x) ^ y) ^ z), bits, word
    cdef int64_t total = -6 * 0xFFFF  # twelve draws of 16 bits, centred
    for word in range(3):
        bits = mix(key + word)
        total += (bits & 0xFFFF) + (bits >> 16 & 0xFFFF) + (bits >> 32 & 0xFFFF) + (bits >> 48)
    return total


cdef inline uint64_t hash_on(uint64_t hashed, uint64_t word) noexcept nogil:
    return ((hashed << 23 | hashed >> 41) ^ word) * 0x9E3779B97F4A7C15ULL
