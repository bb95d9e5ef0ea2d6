# Small records that come and go by the million. Each type has a pool, so that they lie close.

cdef struct Pool:  # all zero is empty; both lists are linked through a record's first bytes
    void* spare
    void* chunks

cdef void* allocate(Pool* pool, size_t size) except NULL nogil  # one pool, one size
cdef void release(Pool* pool, void* record) noexcept nogil
cdef void free_pool(Pool* pool) noexcept nogil
