# Checked allocation. Every buffer doubles when it is full, so none is allocated per event.

cdef extern from *:
    void prefetch "__builtin_prefetch"(const void* address) noexcept nogil

cdef void* zeroed(size_t count, size_t size) except NULL nogil
cdef void* resized(void* buffer, size_t count, size_t size) except NULL nogil

# Large buffers that grow side by side would leave malloc's heap as full of holes as of data, so
# these two give each its own pages. The caller keeps track of the size.
cdef void* remapped(void* old, size_t old_bytes, size_t new_bytes) except NULL nogil
cdef void unmap(void* buffer, size_t size) noexcept nogil
