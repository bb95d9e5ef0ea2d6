cdef enum:
    BUCKET_BITS = 14
    BUDGET = 1 << 26  # bytes


cdef int open_catalogue(Catalogue* catalogue, int64_t processes) except -1 nogil:
    catalogue.buckets = <Entry**>zeroed(1 << BUCKET_BITS, sizeof(Entry*))
    catalogue.slots = <int32_t*>zeroed(2 * processes, sizeof(int32_t))
    catalogue.most_bytes = BUDGET + (processes << 12)
    return 0


cdef void close_catalogue(Catalogue* catalogue) noexcept nogil:
    cdef int32_t i
    for i in range(1 << BUCKET_BITS if catalogue.bytes else 0):
        while catalogue.buckets[i] != NULL:
            drop_entry(catalogue, &catalogue.buckets[i])
    free(catalogue.buckets)
    free(catalogue.slots)


cdef inline Entry* entry_of(State* state, Catalogue* catalogue, int32_t first) except NULL nogil:
    cdef uint64_t hashed = hash_of_exchange(&state.program, first)
    cdef Entry** bucket = &catalogue.buckets[hashed >> (64 - BUCKET_BITS)]
    cdef Entry* entry = bucket[0]
    while entry != NULL:
        if entry.hashed == hashed and has_pattern(&state.program, first, &entry.pattern):
            return entry
        entry = entry.next
    if catalogue.bytes > catalogue.most_bytes:
        drop_unused(state, catalogue)
        catalogue.most_bytes = max(catalogue.most_bytes, 2 * catalogue.bytes)
    entry = <Entry*>zeroed(1, sizeof(Entry))
    entry.hashed, entry.next, bucket[0] = hashed, bucket[0], entry
    add_bytes(catalogue, entry, sizeof(Entry))
    cdef Pattern* pattern = &entry.pattern
    open_pattern(state, pattern, first, catalogue.slots)
    add_bytes(catalogue, entry, pattern.count * sizeof(Transfer) + 4 * pattern.size * sizeof(Side))
    if pattern.shape == RING:
        open_ring(state, &entry.ring, pattern)
    return entry


cdef inline void add_bytes(Catalogue* catalogue, Entry* entry, int64_t size) noexcept nogil:
    entry.bytes += size
    catalogue.bytes += size


cdef int drop_unused(State* state, Catalogue* catalogue) except -1 nogil:
    cdef Entry** link
    cdef int32_t i
    for i in range(1 << BUCKET_BITS if catalogue.bytes else 0):
        link = &catalogue.buckets[i]
        while link[0] != NULL:
            if link[0].holds:
                link = &link[0].next
            else:
                count_traffic(state, &link[0].pattern, link[0].committed)
                drop_entry(catalogue, link)
    return 0


cdef void drop_entry(Catalogue* catalogue, Entry** link) noexcept nogil:
    cdef Entry* entry = link[0]
    link[0] = entry.next
    catalogue.bytes -= entry.bytes
    close_pattern(&entry.pattern)
    close_batch(&entry.batch)
    close_cache(&entry.cache)
    free(entry)
