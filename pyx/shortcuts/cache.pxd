# The solutions of one pattern, by their arrivals. With jitter no arrivals ever recur, so a solution
# is worth keeping only once its arrivals have been seen before.

cdef enum:
    REMEMBERED = 32

cdef struct Cache:          # all zero is empty
    Solution* first         # the most recently used
    int32_t count
    int32_t misses
    uint32_t seen[<int>REMEMBERED]  # of the hashes of the latest misses

cdef uint64_t hash_of_arrivals(const Moment* arrivals, int32_t size) noexcept nogil
cdef Solution* look_up(
    Cache* cache, uint64_t hashed, const Moment* arrivals, int32_t size
) noexcept nogil
# Notes a miss, and returns whether its solution should be kept.
cdef bint note_miss(Cache* cache, uint64_t hashed) noexcept nogil
cdef void keep(Cache* cache, uint64_t hashed, Solution* solution) noexcept nogil
cdef void close_cache(Cache* cache) noexcept nogil
