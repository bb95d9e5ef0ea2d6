cdef inline uint64_t order_of(uint64_t phase, uint64_t source, uint64_t counter) noexcept nogil:
    return (phase << SOURCE_BITS | source) << COUNTER_BITS | counter


cdef inline int32_t source_of(const Event* event) noexcept nogil:
    return (event.order >> COUNTER_BITS) & ((1 << SOURCE_BITS) - 1)


cdef inline int128 key_at(int64_t time_ps, uint64_t order) noexcept nogil:
    return (<int128>time_ps << 64) | <int128>order


cdef inline int128 key_of(const Event* event) noexcept nogil:
    return key_at(event.time_ps, event.order)


cdef inline int128 first_key(const Queue* queue) noexcept nogil:
    return queue.runs.entries[0].key


cdef inline int enqueue(Queue* queue, Event* event) except -1 nogil:
    cdef Event* tail = queue.tails[event.kind]
    queue.tails[event.kind] = event
    event.next = NULL
    if tail != NULL and key_of(tail) < key_of(event):
        tail.next = event
        return 0
    return push(&queue.runs, key_of(event), event)


cdef inline Event* peek(const Queue* queue) noexcept nogil:
    return <Event*>queue.runs.entries[0].item if queue.runs.size else NULL


cdef inline Event* dequeue(Queue* queue) noexcept nogil:
    cdef Event* event = <Event*>queue.runs.entries[0].item
    if event.next != NULL:
        replace_top(&queue.runs, key_of(event.next), event.next)
        return event
    pop(&queue.runs)
    if queue.tails[event.kind] == event:
        queue.tails[event.kind] = NULL
    return event
