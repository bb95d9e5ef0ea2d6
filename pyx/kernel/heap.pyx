cdef inline int push(Heap* heap, int128 key, void* item) except -1 nogil:
    cdef int64_t hole = heap.size
    if hole == heap.capacity:
        heap.entries = <HeapEntry*>resized(heap.entries, 2 * hole + 4, sizeof(HeapEntry))
        heap.capacity = 2 * hole + 4
    cdef HeapEntry* entries = heap.entries
    while hole and key < entries[(hole - 1) >> 1].key:
        entries[hole] = entries[(hole - 1) >> 1]
        hole = (hole - 1) >> 1
    entries[hole].key = key
    entries[hole].item = item
    heap.size += 1
    return 0


cdef inline void replace_top(Heap* heap, int128 key, void* item) noexcept nogil:
    cdef HeapEntry* entries = heap.entries
    cdef int64_t size = heap.size, hole = 0, child = 1
    while child < size:
        if child + 1 < size:
            child += entries[child + 1].key < entries[child].key
        if key <= entries[child].key:
            break
        entries[hole] = entries[child]
        hole = child
        child = 2 * hole + 1
    entries[hole].key = key
    entries[hole].item = item


cdef inline HeapEntry pop(Heap* heap) noexcept nogil:
    cdef HeapEntry top = heap.entries[0]
    heap.size -= 1
    if heap.size:
        replace_top(heap, heap.entries[heap.size].key, heap.entries[heap.size].item)
    return top
