cdef Passage* open_passage(State* state, ActiveTransfer* active) except NULL nogil:
    cdef Links* links = &state.links
    cdef Passage* passage = <Passage*>allocate(&links.passage_pool, sizeof(Passage))
    passage.next, passage.place, links.passages = links.passages, &links.passages, passage
    if passage.next != NULL:
        passage.next.place = &passage.next
    sample_links(state)
    passage.readings = passage.own_readings
    passage.transfer = active.transfer
    passage.begin_ps, passage.open, passage.stored_ps = active.begin_ps, 0, 0
    passage.unsent, passage.unsent_bytes = active.transfer.lines, active.transfer.bytes
    passage.longest_wait_ps, passage.waited_at = 0, -1
    copy_path(&passage.path, active.cause)
    release_active(state, active)
    watch_route(state, passage)
    return passage


cdef int reroute(State* state, Passage* passage) except -1 nogil:
    charge_passage(state, passage, state.kernel.now_ps - passage.charged_ps)
    return watch_route(state, passage)


cdef inline int watch_route(State* state, Passage* passage) except -1 nogil:
    cdef Route* route = route_of(state, &passage.transfer)
    cdef int64_t now_ps = state.kernel.now_ps, hops = route.path_count * route.length, i
    cdef Totals totals
    passage.route, passage.charged_ps = route, now_ps
    if hops > OWN_READINGS:
        free_readings(passage)
        passage.readings = <Reading*>resized(NULL, hops, sizeof(Reading))
    for i in range(hops):
        totals = totals_at(&state.links.meters[route.hops[i].link], now_ps)
        passage.readings[i] = Reading(totals.busy_ps, totals.stalled_ps)
    state.kernel.work += hops
    return 0


cdef inline void free_readings(Passage* passage) noexcept nogil:
    if passage.readings != passage.own_readings:
        free(passage.readings)
        passage.readings = passage.own_readings


cdef void charge_passage(State* state, Passage* passage, int64_t elapsed_ps) noexcept nogil:
    cdef const Route* route = passage.route
    cdef const TransferClass* cls = &state.program.classes[passage.transfer.cls]
    cdef double port_ps = 0, wire_ps = 0, memory_ps = 0, stalled_ps = 0, limited_ps = 0
    cdef int32_t place = 0, i
    cdef Meter* meter
    cdef Meter* blocked = NULL
    cdef Totals since
    for i in range(route.path_count * route.length):
        meter = &state.links.meters[route.hops[i].link]
        since = totals_at(meter, state.kernel.now_ps)
        since.busy_ps -= passage.readings[i].busy_ps
        since.stalled_ps -= passage.readings[i].stalled_ps
        if place == READER:
            limited_ps = since.stalled_ps if cls.pull else 0
        elif place == READS or place == route.length - 1:
            memory_ps = max(memory_ps, since.busy_ps)
        else:
            wire_ps = max(wire_ps, since.busy_ps)
            if place == FIRST_WIRE:
                port_ps = max(port_ps, since.busy_ps)
            meter.longest_stall_ps = max(meter.longest_stall_ps, since.stalled_ps)
            if since.stalled_ps > stalled_ps:
                stalled_ps, blocked = since.stalled_ps, meter
        place = place + 1 if place + 1 < route.length else 0

    cdef CriticalPath* path = &passage.path
    if memory_ps > wire_ps + 0.5:
        path.memory += take_time(&elapsed_ps, memory_ps)
    elif cls.remote:
        path.network += take_time(&elapsed_ps, wire_ps)
    else:
        path.link += take_time(&elapsed_ps, port_ps)
        path.queueing += take_time(&elapsed_ps, wire_ps - port_ps)
    if blocked != NULL:
        blocked.blamed_ps += min(<double>elapsed_ps, stalled_ps)
        path.backpressure += take_time(&elapsed_ps, stalled_ps)
    path.window += take_time(&elapsed_ps, limited_ps)


cdef inline int64_t take_time(int64_t* left_ps, double wanted_ps) noexcept nogil:
    cdef int64_t taken_ps = max(min(<int64_t>(wanted_ps + 0.5), left_ps[0]), 0)
    left_ps[0] -= taken_ps
    return taken_ps


cdef inline void count_carried(
    State* state, const Passage* passage, int32_t link, int32_t place, double size
) noexcept nogil:
    cdef const Program* program = &state.program
    cdef const TransferClass* cls = &program.classes[passage.transfer.cls]
    # Where a switch copies or adds, several transfers share the bytes at one end.
    cdef int64_t stored = cls.send_memory if place <= FIRST_WIRE else cls.receive_memory
    if stored != cls.line_bytes << 16:
        size *= <double>stored / (cls.line_bytes << 16)
    state.links.carried[program.job_of[passage.transfer.src] * program.links_count + link] += size


cdef inline void note_wait(Passage* passage, int32_t link, double wait_ps) noexcept nogil:
    if wait_ps > passage.longest_wait_ps:
        passage.longest_wait_ps, passage.waited_at = wait_ps, link


cdef int close_passage(State* state, Passage* passage, int64_t latency_ps) except -1 nogil:
    cdef const Transfer* transfer = &passage.transfer
    cdef LogicalProcess* source = process_at(state, transfer.src)
    cdef int64_t stored_ps = passage.stored_ps
    charge_passage(state, passage, state.kernel.now_ps - passage.charged_ps - latency_ps)
    state.progress.transfer_ends += 1
    if stored_ps <= state.program.stop_ps:
        account_passage(state, passage)
        if state.links.flows.count < state.program.most_flows:
            log_flow(&state.links.flows, passage)
    if state.program.classes[transfer.cls].pull:
        sent(state, source, stored_ps, &passage.path)
    delivered(state, transfer.dst, transfer, stored_ps, &passage.path)
    passage.place[0] = passage.next
    if passage.next != NULL:
        passage.next.place = passage.place
    free_readings(passage)
    release(&state.links.passage_pool, passage)
    return 0


cdef inline int account_passage(State* state, const Passage* passage) except -1 nogil:
    cdef const Transfer* transfer = &passage.transfer
    cdef LogicalProcess* source = process_at(state, transfer.src)
    cdef LogicalProcess* target = process_at(state, transfer.dst)
    cdef const Cost* sending = &source.fabric.sender.rates.nominal[transfer.cls]
    cdef const Cost* receiving = &target.fabric.receiver.nominal[transfer.cls]
    cdef int64_t lines = transfer.lines, latency_ps = passage.route.latency_ps
    cdef int64_t on_ports = 0 if state.program.classes[transfer.cls].remote else lines
    latency_ps = min(latency_ps, passage.stored_ps - passage.begin_ps)
    count_sent(&source.stats, transfer.bytes, 1)
    account_sent(
        &source.stats, sending.wire * on_ports, sending.memory * lines, passage.begin_ps,
        passage.stored_ps - latency_ps,
    )
    account_received(
        &target.stats, receiving.wire * on_ports, receiving.memory * lines,
        passage.begin_ps + latency_ps, passage.stored_ps,
    )
    return count_received(&target.stats, transfer.src, transfer.bytes, 1)


cdef int log_flow(FlowLog* log, const Passage* passage) except -1 nogil:
    if log.count == log.room:
        log.records = <FlowRecord*>resized(log.records, 2 * log.room + 64, sizeof(FlowRecord))
        log.room = 2 * log.room + 64
    if not passage.route.number:
        log.routes += 1
        passage.route.number = log.routes
    log.records[log.count] = FlowRecord(
        bytes=passage.transfer.bytes,
        start_ps=passage.begin_ps,
        end_ps=passage.stored_ps,
        wait_ps=<int64_t>passage.longest_wait_ps,
        source=passage.transfer.src,
        target=passage.transfer.dst,
        op=passage.transfer.src_participant,
        iteration=passage.transfer.iteration,
        route=passage.route.number - 1,
        waited_at=passage.waited_at,
    )
    log.count += 1
    return 0


cdef void close_passages(Links* links) noexcept nogil:
    while links.passages != NULL:
        free_readings(links.passages)
        links.passages = links.passages.next
    free_pool(&links.passage_pool)
    free(links.flows.records)


cdef inline int64_t request_delay(const State* state, const Passage* passage) noexcept nogil:
    cdef const TransferClass* cls = &state.program.classes[passage.transfer.cls]
    return passage.route.latency_ps + cls.delay_ps - cls.software_ps
