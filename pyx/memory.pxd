# Checked allocation. Every buffer doubles when it is full, so none is allocated per event.
from libc.stdlib cimport calloc, realloc


cdef inline void* zeroed(size_t count, size_t size) except NULL nogil:
    cdef void* buffer = calloc(count + 1, size)
    if buffer == NULL:
        with gil:
            raise MemoryError
    return buffer


cdef inline void* resized(void* buffer, size_t count, size_t size) except NULL nogil:
    buffer = realloc(buffer, count * size)
    if buffer == NULL:
        with gil:
            raise MemoryError
    return buffer
