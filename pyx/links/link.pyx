cdef int open_links(State* state) except -1 nogil:
    cdef const Program* program = &state.program
    cdef Links* links = &state.links
    cdef int64_t count = program.links_count, i
    links.states = <LinkState*>zeroed(count, sizeof(LinkState))
    links.meters = <Meter*>zeroed(count, sizeof(Meter))
    links.history.samples = <Totals*>zeroed(count * SAMPLES, sizeof(Totals))
    links.carried = <double*>zeroed(count * program.jobs, sizeof(double))
    for i in range(count):
        links.states[i] = LinkState(&program.links[i], program.links[i].Bps, False)
    open_routes(&links.routes, program)
    links.next_change = program.link_changes
    return change_links(state)


cdef void close_links(State* state) noexcept nogil:
    cdef Links* links = &state.links
    close_passages(links)
    close_routes(&links.routes)
    free(links.states)
    free(links.meters)
    free(links.history.samples)
    free(links.carried)


cdef inline int32_t own_link(const Program* program, int32_t gpu, int32_t which) noexcept nogil:
    return program.first_link[program.first_link_count - 1] + OWN_LINKS * gpu + which


cdef inline bint is_port(const Program* program, const Link* link) noexcept nogil:
    return 0 <= link.source < program.processes_count


cdef inline int64_t cost_at(const TransferClass* cls, int32_t place, int32_t length) noexcept nogil:
    if place == READS:
        return cls.send_memory
    if place == FIRST_WIRE:
        return cls.send_wire
    return cls.receive_memory if place == length - 1 else cls.receive_wire


cdef inline void sample_links(State* state) noexcept nogil:
    cdef Links* links = &state.links
    if state.kernel.now_ps >= links.history.next_ps and links.passages != NULL:
        take_samples(&links.history, links.meters, state.program.links_count, state.kernel.now_ps)


cdef int change_links(State* state) except -1 nogil:
    cdef Links* links = &state.links
    cdef const LinkChange* change = links.next_change
    while change.time_ps <= state.kernel.now_ps:
        links.states[change.link].down = not change.Bps
        links.states[change.link].Bps = change.Bps or links.states[change.link].Bps
        links.routes.distances = &state.program.distances[change.first_distance]
        change += 1
    links.next_change = change
    forget_routes(&links.routes)
    if change.time_ps > state.program.stop_ps:
        return 0
    return set_timer(&state.kernel, 0, LINK_CHANGE, 0, change.time_ps)


cdef inline int post_record(State* state, Kind kind, void* record, int128 time_ps) except -1 nogil:
    post(&state.kernel, 0, kind, 0, time_ps).value = <size_t>record
    return 0


cdef inline void* record_in(const Event* event) noexcept nogil:
    return <void*><size_t>event.value
