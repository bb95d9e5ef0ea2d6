from posix.stdlib cimport posix_memalign


cdef enum:
    CHUNK = 1024  # records


cdef inline void* allocate(Pool* pool, size_t size) except NULL nogil:
    if pool.spare == NULL:
        add_chunk(pool, size)
    cdef void* record = pool.spare
    pool.spare = (<void**>record)[0]
    prefetch(pool.spare)
    prefetch(<char*>pool.spare + size - 1)
    return record


cdef int add_chunk(Pool* pool, size_t size) except -1 nogil:
    cdef void* chunk = NULL
    cdef int i
    if posix_memalign(&chunk, 64, CHUNK * size):
        with gil:
            raise MemoryError
    (<void**>chunk)[0], pool.chunks = pool.chunks, chunk
    for i in range(CHUNK - 1, 0, -1):
        release(pool, <char*>chunk + i * size)
    return 0


cdef inline void release(Pool* pool, void* record) noexcept nogil:
    (<void**>record)[0] = pool.spare
    pool.spare = record


cdef void free_pool(Pool* pool) noexcept nogil:
    cdef void* chunk
    while pool.chunks != NULL:
        chunk, pool.chunks = pool.chunks, (<void**>pool.chunks)[0]
        free(chunk)
