from libc.stdlib cimport calloc, realloc
from posix.mman cimport MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE, mmap, munmap


cdef enum:
    MAPPED_FROM = 1 << 15


cdef void* zeroed(size_t count, size_t size) except NULL nogil:
    cdef void* buffer = calloc(count or 1, size)
    if buffer == NULL:
        with gil:
            raise MemoryError
    return buffer


cdef void* resized(void* buffer, size_t count, size_t size) except NULL nogil:
    buffer = realloc(buffer, count * size)
    if buffer == NULL:
        with gil:
            raise MemoryError
    return buffer


cdef void* remapped(void* old, size_t old_bytes, size_t new_bytes) except NULL nogil:
    if new_bytes < MAPPED_FROM:
        return resized(old, new_bytes, 1)
    cdef void* pages = mmap(
        NULL, new_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0
    )
    if pages == MAP_FAILED:
        with gil:
            raise MemoryError
    if old_bytes:
        memcpy(pages, old, old_bytes)
    unmap(old, old_bytes)
    return pages


cdef void unmap(void* buffer, size_t size) noexcept nogil:
    if size < MAPPED_FROM:
        free(buffer)
    else:
        munmap(buffer, size)
