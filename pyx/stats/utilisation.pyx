cdef inline void add_busy_time(
    Utilisation* resource, int64_t from_ps, int64_t to_ps, FixedTime work
) noexcept nogil:
    if (to_ps ^ resource.at_ps) >> resource.shift:
        flush_held(resource)
        resource.at_ps = to_ps
        if to_ps >> resource.shift >= BINS:
            widen_bins(resource, to_ps)
    resource.held += work
    if from_ps >> resource.shift >= to_ps >> resource.shift:
        return
    cdef Bin* first = &resource.bins[from_ps >> resource.shift]
    cdef Bin* last = &resource.bins[to_ps >> resource.shift]
    cdef int64_t slope = work // (to_ps - from_ps)
    first.slope += slope
    first.offset += <int128>slope * from_ps
    last.slope -= slope
    last.offset -= <int128>slope * from_ps


cdef inline void flush_held(Utilisation* resource) noexcept nogil:
    resource.bins[resource.at_ps >> resource.shift].offset -= resource.held
    resource.held = 0


cdef void widen_bins(Utilisation* resource, int64_t reach_ps) noexcept nogil:
    cdef int64_t more = 1, old
    while reach_ps >> (resource.shift + more) >= BINS:
        more += 1
    resource.shift += more
    for old in range(1, BINS):
        resource.bins[old >> more].slope += resource.bins[old].slope
        resource.bins[old >> more].offset += resource.bins[old].offset
        resource.bins[old] = Bin(0, 0)


cdef void sum_bins(Utilisation* resource, int64_t* done_ps) noexcept nogil:
    cdef int128 slope = 0, offset = 0
    cdef int64_t index
    flush_held(resource)
    for index in range(BINS):
        slope += resource.bins[index].slope
        offset += resource.bins[index].offset
        done_ps[index] = floor_ps((slope * (index + 1) << resource.shift) - offset)
