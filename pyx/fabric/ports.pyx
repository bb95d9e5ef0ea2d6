cdef int open_ports(Ports* ports, int64_t count, int64_t most) except -1 nogil:
    ports.count = count
    ports.free_at = <FixedTime*>zeroed(most, sizeof(FixedTime))
    return 0


cdef inline FixedTime first_free(const Ports* ports) noexcept nogil:
    return ports.free_at[ports.first]


cdef inline FixedTime serialize(Ports* ports, FixedTime ready_at, FixedTime wire) noexcept nogil:
    cdef FixedTime left_at = larger(ready_at, first_free(ports)) + wire
    cdef int64_t hole = ports.first, before
    ports.first = hole + 1 if hole + 1 < ports.count else 0
    while hole != ports.first:
        before = (hole or ports.count) - 1
        if ports.free_at[before] <= left_at:
            break
        ports.free_at[hole] = ports.free_at[before]
        hole = before
    ports.free_at[hole] = left_at
    return left_at


cdef void change_ports(Ports* ports, const RateChange* change) noexcept nogil:
    cdef FixedTime last_free = ports.free_at[(ports.first or ports.count) - 1]
    cdef int64_t i
    if change.ports == ports.count:
        return
    for i in range(change.ports):
        ports.free_at[i] = larger(last_free, to_fixed(change.time_ps))
    ports.count, ports.first = change.ports, 0
