# A binary min-heap. Callers make their keys distinct wherever the order of a tie could show.

cdef struct HeapEntry:
    int128 key
    void* item

cdef struct Heap:  # all zero is empty; its owner frees `entries`
    HeapEntry* entries
    int64_t size
    int64_t capacity

cdef int push(Heap* heap, int128 key, void* item) except -1 nogil
cdef void replace_top(Heap* heap, int128 key, void* item) noexcept nogil
cdef HeapEntry pop(Heap* heap) noexcept nogil
