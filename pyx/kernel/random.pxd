# Counter-based draws: a pure function of the seed and three coordinates, with no state.

# Nearly normal, with mean 0 and variance 1, in 2^-16.
cdef int64_t draw_normal(uint64_t seed, uint64_t x, uint64_t y, uint64_t z) noexcept nogil
# A quick hash of a sequence of words, one word further. Its high bits are the best.
cdef uint64_t hash_on(uint64_t hashed, uint64_t word) noexcept nogil
