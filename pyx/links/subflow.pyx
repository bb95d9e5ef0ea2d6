cdef enum:
    FEW_SUBFLOWS = 16  # at a source; more are told of a small change only by the next tick


cdef int open_fluid(State* state) except -1 nogil:
    state.kernel.types[<int>ADMIT].handler = fluid_on_admit
    state.kernel.types[<int>LINK_CHANGE].handler = fluid_on_change
    state.kernel.types[<int>SUBFLOW_SENT].handler = on_subflow_sent
    state.kernel.types[<int>TAIL].handler = on_tail
    open_fluid_links(state)
    open_regions(state)
    return open_sources(state)


cdef void close_fluid(State* state) noexcept nogil:
    cdef int32_t count
    close_regions(state)
    close_sources(state)
    close_fluid_links(state)
    for count in range(LONGEST_PATH):
        free_pool(&state.fluid.subflows[count])


cdef inline Leg* legs_of(const Subflow* subflow) noexcept nogil:
    return <Leg*>(subflow + 1)


cdef inline Subflow* subflow_of(const Leg* leg) noexcept nogil:
    return <Subflow*>(leg - leg.place) - 1


cdef int fluid_on_admit(State* state, Event* event) except -1 nogil:
    cdef ActiveTransfer* due = take_due(state, process_at(state, event.target))
    cdef ActiveTransfer* active
    cdef int32_t touched = 0
    while due != NULL:
        active, due = due, due.next
        touched = start_subflows(state, open_passage(state, active), touched)
    return update_touched(state, touched)


cdef int start_subflows(State* state, Passage* passage, int32_t touched) except -1 nogil:
    """Deals its unsent lines. Adds their sources to the `touched` ones, and returns how many."""
    cdef const Route* route = passage.route
    cdef bint pull = state.program.classes[passage.transfer.cls].pull
    cdef const PortPaths* port
    cdef const Path* path
    cdef Subflow* subflow
    cdef Source* source
    cdef int32_t i, index
    for i in range(route.port_count):
        port = &route.ports[i]
        for index in range(port.first, port.first + port.count):
            path = &route.paths[index]
            subflow = new_subflow(state, passage, path, READER if pull else FIRST_WIRE)
            legs_of(subflow).held = path.weight / (route.weight if pull else port.weight)
            if not pull:
                subflow.latency_ps += lag_of(state, subflow)
            source = legs_of(subflow).queue.link.source
            join_source(state, source, subflow)
            follow_regions(state, subflow)
            if not source.touched:
                source.touched, state.fluid.touched[touched] = True, source
                touched += 1
    passage.open += route.path_count
    passage.unsent = passage.unsent_bytes = 0
    return touched


cdef inline Subflow* new_subflow(
    State* state, Passage* passage, const Path* path, int32_t first_place
) except NULL nogil:
    cdef const TransferClass* cls = &state.program.classes[passage.transfer.cls]
    cdef int32_t length = passage.route.length, count = length - first_place, i
    cdef Subflow* subflow = <Subflow*>allocate(
        &state.fluid.subflows[count], sizeof(Subflow) + count * sizeof(Leg)
    )
    cdef Leg* legs = legs_of(subflow)
    cdef double share = path.weight / passage.route.weight
    cdef const Link* spec
    cdef FluidLink* link
    subflow.passage, subflow.hops = passage, &path.hops[first_place]
    subflow.lines, subflow.bytes = passage.unsent * share, passage.unsent_bytes * share
    subflow.read_cost = 0 if cls.pull else cls.send_memory / 65536.0
    subflow.begin_ps, subflow.first_place, subflow.count = state.kernel.now_ps, first_place, count
    subflow.latency_ps, subflow.tail, subflow.in_region = 0, 1, False
    for i in range(count):
        spec = &state.program.links[subflow.hops[i].link]
        link = &state.fluid.links[subflow.hops[i].link]
        legs[i].place, legs[i].cost = i, cost_at(cls, first_place + i, length) / 65536.0
        add_leg(&link.queues[subflow.hops[i].channel if i else 1], &legs[i])
        subflow.latency_ps += spec.delay_ps
        if i:  # store and forward
            subflow.latency_ps += legs[i].cost * spec.width * link.byte_ps
    subflow.round_trip_ps = subflow.latency_ps + request_delay(state, passage)
    state.kernel.work += count
    return subflow


cdef inline double lag_of(const State* state, const Subflow* subflow) noexcept nogil:
    """How much later than the fluid a lone push's last line leaves its port, going line by line."""
    cdef const Leg* leg = legs_of(subflow)
    cdef int64_t width = state.program.links[subflow.hops.link].width
    cdef double lines = subflow.lines / leg.held
    cdef double wire_ps = leg.cost * width * leg.queue.link.byte_ps
    cdef double read_ps = subflow.read_cost * state.fluid.links[(subflow.hops - 1).link].byte_ps
    cdef int64_t last = max(<int64_t>(lines + 0.999) - 1, 0)
    cdef int64_t rounds = <int64_t>(<double>last / width)
    cdef double read_at = max(read_ps * last, wire_ps * rounds + read_ps * (last - rounds * width))
    return read_at + wire_ps - max(leg.cost * leg.queue.link.byte_ps, read_ps) * lines


cdef int update_touched(State* state, int32_t touched) except -1 nogil:
    cdef Source* source
    cdef int32_t i
    for i in range(touched):
        source = state.fluid.touched[i]
        if source.touched:
            update_sharers(state, source)
    return 0


cdef inline int update_sharers(State* state, Source* source) except -1 nogil:
    return update_ports(state, source.gpu) if source.shares_memory else update_source(state, source)


cdef int update_ports(State* state, int32_t gpu) except -1 nogil:
    cdef Source* port
    cdef int32_t link
    share_reads(state, gpu)
    for link in range(state.program.first_link[gpu], state.program.first_link[gpu + 1]):
        port = &state.fluid.sources[link]
        if port.queue.count:
            update_source(state, port)
    return 0


cdef int update_source(State* state, Source* source) except -1 nogil:
    """If it is `touched`, some of its subflows have just started."""
    cdef FluidQueue* queue = source.queue
    cdef int64_t now_ps = state.kernel.now_ps
    cdef bint has_starts = source.touched, overloads = False
    cdef Leg* leg
    cdef double rate
    cdef int32_t i
    source.touched = False
    set_pace(state, source)
    cdef bint waits_for_tick = (
        queue.link.region != NULL and queue.count > FEW_SUBFLOWS
        and source.fed_pace * 0.97 < source.pace < source.fed_pace * 1.03
    )
    if not waits_for_tick:
        source.fed_pace = source.pace
    for i in range(queue.count - 1, -1, -1):
        leg = queue.legs[i]
        if waits_for_tick and leg.flux:  # those that have just started are the last
            break
        rate = source.fed_pace * leg.held
        if rate != leg.flux:
            overloads |= feed(leg, rate, now_ps)
        state.kernel.work += 1
    if has_starts or queue.link.region == NULL:
        if needs_tick(source, has_starts) or (overloads and overloads_any(queue)):
            hurry_tick(state, queue.link)
    return plan_end(state, source)


cdef inline bint needs_tick(const Source* source, bint has_starts) noexcept nogil:
    cdef const FluidQueue* queue = source.queue
    cdef const FluidLink* link = queue.link
    if not source.ends.size:
        return False
    if source.is_reader and link.buffer:
        if link.buffer < link.capacity * first_to_end(source).round_trip_ps:
            return True
    if link.region == NULL:
        return is_overloaded(queue)
    return source.ends.size == 1 and queue.service < link.capacity  # left from an earlier one


cdef bint overloads_any(const FluidQueue* source) noexcept nogil:
    cdef const Leg* leg
    cdef int32_t i
    for i in range(source.count - 1, -1, -1):
        leg = source.legs[i]
        while not leg.queue.is_last:
            leg += 1
            if is_overloaded(leg.queue):
                return True
    return False


cdef int on_subflow_sent(State* state, Event* event) except -1 nogil:
    cdef Source* source = <Source*>record_in(event)
    cdef Subflow* ended = NULL
    cdef Subflow* subflow
    if event.time_ps != source.end_ps:
        return 0
    sample_links(state)
    source.end_ps = -1
    advance_source(state, source)
    while ended == NULL or (
        source.ends.size and first_to_end(source).end_clock - source.clock < source.pace / 2
    ):
        subflow = leave_source(source)
        subflow.latency_ps += window_lag(source, subflow) if source.is_reader else 0
        subflow.next, ended = ended, subflow
    update_sharers(state, source)
    while ended != NULL:
        subflow, ended = ended, ended.next
        follow_tail(state, subflow)
    return 0


cdef int on_tail(State* state, Event* event) except -1 nogil:
    sample_links(state)
    return follow_tail(state, <Subflow*>record_in(event))


cdef int follow_tail(State* state, Subflow* subflow) except -1 nogil:
    cdef int64_t now_ps = state.kernel.now_ps
    cdef FluidQueue* queue
    cdef double wait_ps
    while subflow.in_region and subflow.tail < subflow.count:
        queue = legs_of(subflow)[subflow.tail].queue
        advance_queue(queue, now_ps)
        wait_ps = queue.backlog / queue.service
        subflow.tail += 1
        if wait_ps < 0.5:
            continue
        note_wait(subflow.passage, subflow.hops[subflow.tail - 1].link, wait_ps)
        if later_by(now_ps, wait_ps) <= queue.link.region.tick_ps:
            return post_record(state, TAIL, subflow, later_by(now_ps, wait_ps))
        subflow.due, subflow.next = queue.served + queue.backlog, NULL
        if queue.first_tail == NULL:
            queue.first_tail = subflow
        else:
            queue.last_tail.next = subflow
        queue.last_tail = subflow
        return 0
    return end_subflow(state, subflow)


cdef inline int end_subflow(State* state, Subflow* subflow) except -1 nogil:
    cdef Passage* passage = subflow.passage
    cdef int128 stored_ps = later_by(state.kernel.now_ps, subflow.latency_ps)
    cdef Region* region = legs_of(subflow).queue.link.region
    cdef int32_t i
    check_clock(stored_ps)
    for i in range(-1 if subflow.first_place else 0, subflow.count):
        count_carried(state, passage, subflow.hops[i].link, subflow.first_place + i, subflow.bytes)
    subflow.passage = NULL
    if region == NULL:
        retire(state, subflow)
    else:
        subflow.next, region.finished = region.finished, subflow
    passage.stored_ps = max(passage.stored_ps, <int64_t>stored_ps)
    passage.open -= 1
    return 0 if passage.open else close_passage(state, passage, 0)


cdef inline void retire(State* state, Subflow* subflow) noexcept nogil:
    cdef int32_t i
    for i in range(subflow.count):
        remove_leg(&legs_of(subflow)[i], state.kernel.now_ps)
    release(&state.fluid.subflows[subflow.count], subflow)


cdef int fluid_on_change(State* state, Event* event) except -1 nogil:
    """Ends each subflow with what it has sent, and deals the rest anew."""
    cdef Fluid* fluid = &state.fluid
    cdef Subflow* ended = NULL
    cdef Subflow* subflow
    cdef Source* source
    cdef int32_t touched = 0, link
    cdef double left
    sample_links(state)
    change_links(state)
    for link in range(state.program.links_count):
        if fluid.links[link].legs:
            hurry_tick(state, &fluid.links[link])
        set_capacity(&fluid.links[link], &state.links.states[link])
        source = fluid.links[link].source
        if source == NULL or not source.ends.size:
            continue
        advance_source(state, source)
        source.touched, fluid.touched[touched] = True, source
        touched += 1
        while source.ends.size:
            subflow = first_to_end(source)
            left = max(subflow.end_clock - source.clock, 0) * legs_of(subflow).held
            left = min(left / subflow.lines, 1)
            subflow.passage.unsent += subflow.lines * left
            subflow.passage.unsent_bytes += subflow.bytes * left
            subflow.bytes *= 1 - left
            leave_source(source)
            subflow.next, ended = ended, subflow
    cdef Passage* passage = state.links.passages
    while passage != NULL:
        if passage.unsent:
            reroute(state, passage)
            touched = start_subflows(state, passage, touched)
        passage = passage.next
    update_touched(state, touched)
    while ended != NULL:
        subflow, ended = ended, ended.next
        follow_tail(state, subflow)
    return 0
