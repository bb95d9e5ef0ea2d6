# Checked allocation. Every buffer doubles when it is full, so none is allocated per event.
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcpy
from posix.mman cimport MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE, mmap, munmap


cdef enum:
    MAPPED_FROM = 1 << 15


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


# Large buffers that grow side by side would leave malloc's heap as full of holes as of data, so
# these two give each its own pages. The caller keeps track of the size.

cdef inline void* remapped(void* old, size_t old_bytes, size_t new_bytes) except NULL nogil:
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


cdef inline void unmap(void* buffer, size_t size) noexcept nogil:
    if size < MAPPED_FROM:
        free(buffer)
    else:
        munmap(buffer, size)
