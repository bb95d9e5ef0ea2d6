cdef inline int add_to_tally(Tally* tally, int64_t key, int64_t amount) except -1 nogil:
    if 2 * tally.size == tally.capacity:
        grow_tally(tally)
    cdef Sum* found = place_in_tally(tally, key + 1)
    tally.size += not found.key
    found.key = key + 1
    found.amount += amount
    return 0


cdef inline uint32_t home_in_tally(const Tally* tally, uint32_t key) noexcept nogil:
    """Keys that are near each other stay so, and share cache lines."""
    return (key + ((key >> 8) * 0x9E3779B1U >> 12)) & (tally.capacity - 1)


cdef inline Sum* place_in_tally(const Tally* tally, uint32_t key) noexcept nogil:
    cdef uint32_t place = home_in_tally(tally, key - 1)
    while tally.sums[place].key and tally.sums[place].key != key:
        place = (place + 1) & (tally.capacity - 1)
    return &tally.sums[place]


cdef int grow_tally(Tally* tally) except -1 nogil:
    cdef Tally old = tally[0]
    cdef int32_t i
    tally.sums = <Sum*>zeroed(2 * old.capacity or 8, sizeof(Sum))
    tally.capacity = 2 * old.capacity or 8
    for i in range(old.capacity):
        if old.sums[i].key:
            place_in_tally(tally, old.sums[i].key)[0] = old.sums[i]
    free(old.sums)
    return 0
