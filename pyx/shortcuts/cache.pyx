cdef enum:
    MOST_SOLUTIONS = 256


cdef uint64_t hash_of_arrivals(const Moment* arrivals, int32_t size) noexcept nogil:
    cdef uint64_t hashed = 1
    cdef size_t word
    for word in range(size * sizeof(Moment) // sizeof(uint64_t)):
        hashed = hash_on(hashed, (<const uint64_t*>arrivals)[word])
    return hashed


cdef Solution* look_up(
    Cache* cache, uint64_t hashed, const Moment* arrivals, int32_t size
) noexcept nogil:
    cdef Solution** link = &cache.first
    cdef Solution* found
    while link[0] != NULL:
        found = link[0]
        if found.hashed == hashed and not memcmp(found.arrivals, arrivals, size * sizeof(Moment)):
            link[0] = found.next
            found.next, cache.first = cache.first, found
            return found
        link = &found.next
    return NULL


cdef bint note_miss(Cache* cache, uint64_t hashed) noexcept nogil:
    cdef int32_t i
    for i in range(REMEMBERED):
        if cache.seen[i] == hashed >> 32:
            return cache.count < MOST_SOLUTIONS
    cache.seen[cache.misses] = hashed >> 32
    cache.misses = (cache.misses + 1) % REMEMBERED
    return False


cdef void keep(Cache* cache, uint64_t hashed, Solution* solution) noexcept nogil:
    solution.hashed, solution.next, cache.first = hashed, cache.first, solution
    cache.count += 1


cdef void close_cache(Cache* cache) noexcept nogil:
    cdef Solution* solution
    while cache.first != NULL:
        solution, cache.first = cache.first, cache.first.next
        free(solution)
