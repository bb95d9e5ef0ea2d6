cdef inline void copy_path(CriticalPath* path, const CriticalPath* cause) noexcept nogil:
    # Part by part: wider loads would stall on the part that was just added to.
    path.compute, path.stragglers, path.host = cause.compute, cause.stragglers, cause.host
    path.software, path.link, path.memory = cause.software, cause.link, cause.memory
    path.queueing, path.network = cause.queueing, cause.network
    path.backpressure, path.window = cause.backpressure, cause.window
    path.unsimulated = cause.unsimulated


cdef inline void add_path(
    CriticalPath* path, const CriticalPath* more, int64_t times
) noexcept nogil:
    cdef size_t part
    for part in range(sizeof(CriticalPath) // sizeof(int64_t)):
        (<int64_t*>path)[part] += times * (<const int64_t*>more)[part]


cdef inline bint outranks(const CriticalPath* path, const CriticalPath* other) noexcept nogil:
    cdef size_t part
    for part in range(sizeof(CriticalPath) // sizeof(int64_t)):
        if (<const int64_t*>path)[part] != (<const int64_t*>other)[part]:
            return (<const int64_t*>path)[part] > (<const int64_t*>other)[part]
    return False
