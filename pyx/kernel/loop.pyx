cdef int open_kernel(Kernel* kernel) except -1 nogil:
    kernel.counters = <uint64_t*>zeroed(kernel.total, sizeof(uint64_t))
    kernel.outboxes = <Outbox*>zeroed(kernel.partitions, sizeof(Outbox))
    return 0


cdef void close_kernel(Kernel* kernel) noexcept nogil:
    cdef int32_t partition
    if kernel.outboxes != NULL:
        for partition in range(kernel.partitions):
            free(kernel.outboxes[partition].records)
    free(kernel.outboxes)
    free(kernel.counters)
    free(kernel.queue.runs.entries)
    free(kernel.suspended.runs.entries)
    free_pool(&kernel.events)


cdef void define_event(Kernel* kernel, int32_t kind, Phase phase, int32_t size) noexcept nogil:
    kernel.types[kind].phase, kernel.types[kind].size = phase, size
    kernel.event_size = max(kernel.event_size, size)


cdef int run(Kernel* kernel, State* state, int64_t end_ps, int64_t work_budget) except -1 nogil:
    cdef Event* event = peek(&kernel.queue)
    kernel.work = 0
    while event != NULL and event.time_ps < end_ps and kernel.work < work_budget:
        if event.time_ps < kernel.now_ps:
            with gil:
                raise RuntimeError("an event from another partition came too late")
        kernel.now_ps = event.time_ps
        kernel.reached = larger(kernel.reached, first_key(&kernel.queue))
        kernel.work += 1
        kernel.types[event.kind].handler(state, dequeue(&kernel.queue))
        release(&kernel.events, event)
        event = peek(&kernel.queue)
    return 0


cdef inline Event* post(
    Kernel* kernel, int32_t source, int32_t kind, int32_t target, int128 time_ps
) except NULL nogil:
    cdef Event* event
    check_time(kernel, source, target, time_ps)
    if target != source and not is_local(kernel, target):
        event = add_to_outbox(kernel, kernel.partition_of[target], kind, <int64_t>time_ps)
        stamp(kernel, event, source, kind, target, <int64_t>time_ps, kernel.counters[source])
    else:
        event = <Event*>allocate(&kernel.events, kernel.event_size)
        stamp(kernel, event, source, kind, target, <int64_t>time_ps, kernel.counters[source])
        enqueue(&kernel.queue, event)
    kernel.counters[source] += 1
    return event


cdef inline int set_timer(
    Kernel* kernel, int32_t source, int32_t kind, int32_t number, int128 time_ps
) except -1 nogil:
    check_time(kernel, source, source, time_ps)
    cdef Event* event = <Event*>allocate(&kernel.events, kernel.event_size)
    stamp(kernel, event, source, kind, source, <int64_t>time_ps, number)
    event.value = number
    return enqueue(&kernel.queue, event)


cdef int broadcast(Kernel* kernel, int32_t source, int32_t kind, int128 value) except -1 nogil:
    cdef Event* event = post(kernel, source, kind, source, kernel.now_ps + kernel.lookahead_ps)
    cdef int32_t partition
    event.target, event.value = EVERYBODY, value
    for partition in range(kernel.partitions):
        if partition != kernel.partition_of[source]:
            add_to_outbox(kernel, partition, kind, event.time_ps)[0] = event[0]
    return 0


cdef int receive_events(Kernel* kernel, const char* records, int64_t size) except -1 nogil:
    cdef const char* end = records + size
    cdef Event* event
    while records != end:
        size = record_size(kernel, <const Event*>records, end - records)
        if not size:
            with gil:
                raise ValueError("these are not the events of a partition")
        event = <Event*>allocate(&kernel.events, kernel.event_size)
        memcpy(event, records, size)
        records += size
        if event.target != EVERYBODY and not is_local(kernel, event.target):
            with gil:
                raise ValueError("this event is for another partition")
        enqueue(&kernel.queue, event)
    return 0


cdef inline int64_t record_size(
    const Kernel* kernel, const Event* event, size_t available
) noexcept nogil:
    """0 if the bytes available hold no whole event."""
    if available < sizeof(Event) or not 0 <= event.kind < MAX_KINDS:
        return 0
    cdef size_t size = kernel.types[event.kind].size
    return size if size <= available else 0


cdef inline bint is_local(const Kernel* kernel, int32_t process) noexcept nogil:
    return <uint32_t>(process - kernel.first) < <uint32_t>kernel.count


cdef inline void stamp(
    Kernel* kernel, Event* event, int32_t source, int32_t kind, int32_t target, int64_t time_ps,
    uint64_t counter
) noexcept nogil:
    event.time_ps = time_ps
    event.order = order_of(kernel.types[kind].phase, source, counter)
    event.kind = kind
    event.target = target
    kernel.work += 1


cdef Event* add_to_outbox(
    Kernel* kernel, int64_t partition, int32_t kind, int64_t time_ps
) except NULL nogil:
    cdef Outbox* outbox = &kernel.outboxes[partition]
    cdef int64_t start = outbox.size, end = start + kernel.types[kind].size
    if end > outbox.capacity:
        outbox.records = <char*>resized(outbox.records, 2 * end, 1)
        outbox.capacity = 2 * end
    outbox.size = end
    outbox.earliest_ps = min(outbox.earliest_ps, time_ps) if start else time_ps
    return <Event*>(outbox.records + start)


cdef inline bint is_direct(const Kernel* kernel, int128 time_ps) noexcept nogil:
    return time_ps <= kernel.direct_until_ps


cdef inline int check_clock(int128 time_ps) except -1 nogil:
    return refuse_time(time_ps) if time_ps >> 62 else 0


cdef inline int check_time(
    const Kernel* kernel, int32_t source, int32_t target, int128 time_ps
) except -1 nogil:
    cdef int64_t least_ps = 0 if target == source else kernel.lookahead_ps
    if time_ps >> 62 or <int64_t>time_ps - kernel.now_ps < least_ps:
        refuse_time(time_ps)
    return 0


cdef int refuse_time(int128 time_ps) except -1 with gil:
    if time_ps >> 62:
        raise OverflowError("the clock has run out")
    raise RuntimeError("an event was posted into the past or inside the lookahead")
