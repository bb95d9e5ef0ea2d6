from libc.stdlib cimport qsort


cdef void open_regions(State* state) noexcept nogil:
    state.kernel.types[<int>TICK].handler = on_tick


cdef void close_regions(State* state) noexcept nogil:
    cdef Region* region
    cdef int64_t i
    for i in range(state.program.links_count if state.fluid.links != NULL else 0):
        region = state.fluid.links[i].region
        if region != NULL:
            free(region.queues)
            region.queues = NULL
    free_pool(&state.fluid.regions)


cdef inline int follow_regions(State* state, Subflow* subflow) except -1 nogil:
    cdef const Leg* legs = legs_of(subflow)
    cdef int32_t i
    for i in range(subflow.count):
        if legs[i].queue.link.region != NULL:
            return spread_region(state, legs[i].queue.link.region, NULL, subflow)
    return 0


cdef int hurry_tick(State* state, FluidLink* link) except -1 nogil:
    cdef int64_t now_ps = state.kernel.now_ps
    cdef Region* region = link.region
    if region == NULL:
        region = <Region*>allocate(&state.fluid.regions, sizeof(Region))
        region[0] = Region(NULL, NULL, 0, 0, False, link.ticked_ps, INT64_MAX, 1e18, 1e18, 1e18)
        spread_region(state, region, link, NULL)
        region = link.region
    cdef double step_ps = min(region.step_ps, region.base_ps)
    cdef int128 tick_ps = now_ps
    if region.ticked_ps >= 0:
        tick_ps = larger(now_ps, later_by(region.ticked_ps, step_ps))
    if tick_ps >= region.tick_ps:
        return 0
    region.step_ps, region.tick_ps = step_ps, <int64_t>tick_ps
    return post_record(state, TICK, region, tick_ps)


cdef int spread_region(
    State* state, Region* region, FluidLink* link, Subflow* subflow
) except -1 nogil:
    """Takes in a link or a subflow, and all that subflows join to it."""
    cdef int32_t done = region.count, i
    cdef FluidQueue* queue
    if link != NULL:
        take_in_link(state, region, link)
    else:
        take_in_subflow(state, region, subflow)
    while done < region.count:
        queue = region.queues[done]
        for i in range(queue.count):
            take_in_subflow(state, region, subflow_of(queue.legs[i]))
        state.kernel.work += queue.count
        done += 1
    return 0


cdef inline int take_in_subflow(State* state, Region* region, Subflow* subflow) except -1 nogil:
    cdef FluidLink* link
    cdef int32_t i
    if subflow.in_region:
        return 0
    subflow.in_region = True
    for i in range(subflow.count):
        link = legs_of(subflow)[i].queue.link
        if link.region == NULL:
            take_in_link(state, region, link)
        elif link.region != region:
            merge_regions(state, region, link.region)
    return 0


cdef int take_in_link(State* state, Region* region, FluidLink* link) except -1 nogil:
    cdef const Link* spec = &state.program.links[link - state.fluid.links]
    cdef double lines = spec.buffer_bytes / (4.0 * spec.line_bytes) if spec.buffer_bytes else 64
    cdef int32_t i
    link.region = region
    for i in range(link.queue_count):
        link.queues[i].at_ps = state.kernel.now_ps
        add_queue(region, &link.queues[i])
    if spec.source >= 0:  # a wire
        region.base_ps = min(region.base_ps, max(min(max(lines, 16), 64) * link.line_ps, 1))
        region.least_ps = min(region.least_ps, max(16 * link.line_ps, 1))
    return 0


cdef inline int add_queue(Region* region, FluidQueue* queue) except -1 nogil:
    if region.count == region.room:
        region.queues = <FluidQueue**>resized(region.queues, 2 * region.room + 16, sizeof(void*))
        region.room = 2 * region.room + 16
    region.queues[region.count] = queue
    region.count += 1
    region.sorted = False
    return 0


cdef int merge_regions(State* state, Region* region, Region* other) except -1 nogil:
    cdef Subflow* subflow
    cdef int32_t i
    for i in range(other.count):
        other.queues[i].link.region = region
        add_queue(region, other.queues[i])
    while other.finished != NULL:
        subflow, other.finished = other.finished, other.finished.next
        subflow.next, region.finished = region.finished, subflow
    region.ticked_ps = max(region.ticked_ps, other.ticked_ps)
    region.step_ps = min(region.step_ps, other.step_ps)
    region.base_ps = min(region.base_ps, other.base_ps)
    region.least_ps = min(region.least_ps, other.least_ps)
    if other.tick_ps < region.tick_ps:
        region.tick_ps = other.tick_ps
        post_record(state, TICK, region, region.tick_ps)
    drop_region(state, other)
    return 0


cdef void drop_region(State* state, Region* region) noexcept nogil:
    free(region.queues)
    region.tick_ps = -1
    release(&state.fluid.regions, region)


cdef int on_tick(State* state, Event* event) except -1 nogil:
    cdef Region* region = <Region*>record_in(event)
    cdef int64_t now_ps = event.time_ps
    cdef double elapsed_ps = now_ps - region.ticked_ps if region.ticked_ps >= 0 else 0
    cdef bint unsteady = False
    cdef FluidQueue* queue
    cdef int32_t i
    if now_ps != region.tick_ps:
        return 0
    sample_links(state)
    retire_drained(state, region, False)
    drop_idle_links(state, region)
    choose_step(state, region)
    region.ticked_ps = now_ps
    region.tick_ps = <int64_t>later_by(now_ps, min(region.step_ps, 1e18))
    for i in range(region.count - 1, -1, -1):
        queue = region.queues[i]
        if queue.count:
            unsteady |= limit_queue(queue, elapsed_ps, region.step_ps, region.base_ps, now_ps)
    for i in range(region.count):
        queue = region.queues[i]
        if queue.count:
            state.kernel.work += queue.count
            if queue.is_source:
                spread_source(state, queue.link.source)
            else:
                spread_queue(state, queue, region)
    for i in range(region.count):
        unsteady = unsteady or is_unsteady(region.queues[i])
    if not unsteady:
        return dissolve(state, region)
    post_record(state, TICK, region, region.tick_ps)
    return update_sources(state, list_sources(state, region))


cdef inline bint is_unsteady(const FluidQueue* queue) noexcept nogil:
    if queue.is_source:
        return queue.input and queue.service < idle_limit(queue.link)
    return queue.backlog or queue.first_tail != NULL or is_overloaded(queue)


cdef void retire_drained(State* state, Region* region, bint all) noexcept nogil:
    cdef Subflow** place = &region.finished
    cdef Subflow* subflow
    cdef const Leg* legs
    cdef double lines
    cdef int32_t i
    while place[0] != NULL:
        subflow, legs, lines = place[0], legs_of(place[0]), 0
        prefetch(subflow.next)
        for i in range(subflow.count):
            lines = max(lines, legs[i].held + legs[i].flux * region.step_ps)
        if all or lines < min(subflow.lines, 1) / 16:
            place[0] = subflow.next
            retire(state, subflow)
        else:
            place = &subflow.next


cdef void drop_idle_links(State* state, Region* region) noexcept nogil:
    cdef int32_t kept = 0, i
    cdef FluidQueue* queue
    for i in range(region.count):
        queue = region.queues[i]
        if not queue.count:
            leave_queue(queue, state.kernel.now_ps)
        if queue.link.legs:
            region.queues[kept] = queue
            kept += 1
        else:
            queue.link.region = NULL
    region.count = kept
    if not region.sorted:
        qsort(region.queues, region.count, sizeof(void*), compare_queues)
        region.sorted = True


cdef inline void leave_queue(FluidQueue* queue, int64_t now_ps) noexcept nogil:
    reset_queue(queue)
    set_depth(queue.link, now_ps)


cdef int compare_queues(const void* first, const void* second) noexcept nogil:
    cdef const FluidQueue* a = (<FluidQueue**>first)[0]
    cdef const FluidQueue* b = (<FluidQueue**>second)[0]
    if a.order != b.order:
        return -1 if a.order < b.order else 1
    return (a > b) - (a < b)


cdef void choose_step(State* state, Region* region) noexcept nogil:
    """It grows to a small part of the shortest subflow, or of the time until the first one ends.

    It shrinks while damping hides too much change.
    """
    cdef double shortest_ps = 1e30, soonest_ps = 1e30, hidden = 0, excess, left_ps
    cdef int64_t now_ps = state.kernel.now_ps
    cdef const Subflow* subflow
    cdef FluidQueue* queue
    cdef Source* source
    cdef int32_t i
    for i in range(region.count):
        queue, source = region.queues[i], region.queues[i].link.source
        if not queue.is_source:
            advance_queue(queue, now_ps)
            if queue.backlog:
                excess = max(queue.input - queue.service, queue.service - queue.input)
                hidden = max(hidden, (1 - queue.gain) * min(excess / queue.service, 1))
        elif source != NULL and source.ends.size:
            advance_source(state, source)
            subflow = first_to_end(source)
            left_ps = (subflow.end_clock - source.clock) / source.pace
            shortest_ps = min(shortest_ps, now_ps - subflow.begin_ps + left_ps)
            soonest_ps = min(soonest_ps, left_ps)
    if shortest_ps == 1e30:  # only backlogs are left
        shortest_ps = soonest_ps = 0
        for i in range(region.count):
            queue = region.queues[i]
            shortest_ps = max(shortest_ps, 16 * queue.backlog / queue.service)
    cdef double step_ps = region.step_ps * (0.5 if hidden > 0.05 else 1.25)
    region.step_ps = max(
        min(region.base_ps, max(region.least_ps, shortest_ps / 64)),
        min(max(shortest_ps / 128, soonest_ps / 16), step_ps),
    )


cdef inline bint limit_queue(
    FluidQueue* queue, double elapsed_ps, double step_ps, double base_ps, int64_t now_ps
) noexcept nogil:
    """The first pass. Returns whether it is a reader whose window binds."""
    cdef FluidLink* link = queue.link
    cdef Source* source = link.source
    cdef FluidQueue* feeder = NULL
    cdef double stay = 0
    queue.limit = link.capacity
    queue.incoming = 0
    if queue.is_source and source.is_reader:
        if link.buffer and source.ends.size:
            queue.limit = min(link.capacity, window_limit(source, elapsed_ps, step_ps, now_ps))
        queue.service = queue.limit
        queue.staying = 0
        return (
            link.buffer and source.ends.size
            and link.buffer < link.capacity * first_to_end(source).round_trip_ps
        )
    if queue.is_source:
        stay = mean_stay(source)
    elif queue.backlog or queue.held or link.buffer:
        stay = settle_legs(queue, elapsed_ps * queue.gain, step_ps, &feeder)
    if link.buffer:
        queue.limit = min(
            link.capacity,
            max(link.buffer - queue.staying, link.buffer / 1024) / (link.loop_ps + step_ps * stay),
        )
    link.meter.fullest = max(link.meter.fullest, queue.output * link.loop_ps + queue.holding)
    queue.holding = queue.staying = 0
    queue.service = min(queue.limit, share_of_link(queue, step_ps))
    if queue.is_source:
        return False
    queue.wait_ps = queue.backlog / queue.service
    queue.stay = queue.wait_ps / (queue.wait_ps + step_ps)
    queue.gain = min((queue.backlog / max(queue.service, queue.input) / 2 + base_ps) / step_ps, 1)
    while feeder != NULL:
        feeder.holding += feeder.counted
        feeder.staying += feeder.counted * queue.stay
        feeder.counted, feeder = 0, feeder.next_feeder
    set_depth(link, now_ps)
    return False


cdef inline Leg* leg_at(const FluidQueue* queue, int32_t index) noexcept nogil:
    cdef const Leg* later = queue.legs[min(index + 16, queue.count - 1)]
    prefetch(&(later - 1).cost)
    prefetch(later)
    prefetch(&(later + 1).queue)
    return queue.legs[index]


cdef inline double share_kept(FluidQueue* queue, double total) noexcept nogil:
    """Of the legs that mix. Those ahead of a tail have drained already, so they are scaled back."""
    cdef Subflow* subflow = queue.first_tail
    cdef double ahead = 0, kept
    while subflow != NULL:
        ahead += tail_leg(subflow).held * tail_leg(subflow).cost
        subflow = subflow.next
    if ahead >= queue.backlog or total - ahead < 1e-9:
        return queue.backlog / total if total > 1e-9 else 0
    kept, subflow = (queue.backlog - ahead) / (total - ahead), queue.first_tail
    while subflow != NULL:
        tail_leg(subflow).held /= kept
        subflow = subflow.next
    return kept


cdef inline Leg* tail_leg(const Subflow* subflow) noexcept nogil:
    return &legs_of(subflow)[subflow.tail - 1]


cdef inline double settle_legs(
    FluidQueue* queue, double elapsed_ps, double step_ps, FluidQueue** feeders
) noexcept nogil:
    """Adds what has arrived to each leg, and scales them to the backlog.

    Lists the `feeders` whose buffers hold it, and returns the mean stay, at the next queues, of
    what this one will send.
    """
    cdef double total = queue.held + queue.input * elapsed_ps, staying = 0, held = 0, amount
    cdef double kept = share_kept(queue, total)
    cdef FluidQueue* feeder
    cdef Leg* leg
    cdef int32_t i
    total = 0
    for i in range(queue.count):
        leg = leg_at(queue, i)
        leg.held = (leg.held + leg.flux * elapsed_ps) * kept
        if leg.held:
            held += leg.held * leg.cost
            feeder = (leg - 1).queue
            if not feeder.counted:
                feeder.next_feeder, feeders[0] = feeders[0], feeder
            feeder.counted += leg.held * (leg - 1).cost + 1e-300
        if not queue.is_last:
            amount = (leg.held + leg.flux * step_ps) * leg.cost
            staying += amount * leg[1].queue.stay
            total += amount
    queue.held = held
    return staying / total if total else 0


cdef inline double mean_stay(const Source* source) noexcept nogil:
    cdef double staying = 0
    cdef const Leg* leg
    cdef int32_t i
    for i in range(source.queue.count):
        leg = leg_at(source.queue, i)
        staying += leg.held * leg.cost * leg[1].queue.stay
    return staying / source.turn_bytes if source.ends.size else 0


cdef inline double share_of_link(const FluidQueue* queue, double step_ps) noexcept nogil:
    """Channels share by what they have to send. A port's pushes have every other turn."""
    cdef const FluidLink* link = queue.link
    cdef double left = link.capacity, total = 0, demand
    cdef const FluidQueue* other
    cdef int32_t i
    if link.legs == queue.count and link.output == queue.output:
        return left
    for i in range(link.queue_count):
        total += link.queues[i].backlog + link.queues[i].input * step_ps
    for i in range(link.queue_count):
        other = &link.queues[i]
        demand = other.backlog + other.input * step_ps
        if other == queue or not demand:
            continue
        if other.is_source:
            left -= min(other.limit if other.count else other.input, link.capacity / 2)
        else:
            left -= min(
                other.limit, demand / step_ps,
                link.capacity * (0.5 if queue.is_source else demand / total),
            )
    return max(left, link.capacity / 64)


cdef inline void set_depth(FluidLink* link, int64_t now_ps) noexcept nogil:
    cdef double backlog = 0
    cdef int32_t i
    for i in range(link.queue_count):
        backlog += link.queues[i].backlog
    if backlog != link.meter.rates.queued:
        update_meter(link.meter, now_ps)
        link.meter.rates.queued = backlog
        note_depth(link.meter, backlog, now_ps)


cdef inline void spread_source(State* state, Source* source) noexcept nogil:
    cdef Leg* leg
    cdef int32_t i
    set_pace(state, source)
    source.fed_pace = source.pace
    for i in range(source.queue.count):
        leg = leg_at(source.queue, i)
        leg.flux = source.pace * leg.held
        pass_on(leg + 1, leg.flux)


cdef inline void pass_on(Leg* leg, double rate) noexcept nogil:
    leg.flux = rate
    leg.queue.incoming += rate * leg.cost


cdef inline int spread_queue(State* state, FluidQueue* queue, const Region* region) except -1 nogil:
    """The second pass. Legs mix, but one with a tail drains by the time that the tail is due."""
    cdef double step_ps = region.step_ps * queue.gain, ahead = 0, urgent = 0, flux
    cdef Subflow* subflow = queue.first_tail
    cdef Leg* leg
    cdef int32_t i
    while subflow != NULL:
        leg = tail_leg(subflow)
        ahead += (leg.flux + leg.held / step_ps) * leg.cost
        urgent += draining(subflow, region) * leg.cost
        subflow = subflow.next
    cdef double allowed = queue.service / max(urgent, queue.service)
    cdef double left = queue.service - urgent * allowed, per_ps = 1 / step_ps
    queue.input = queue.incoming
    queue.passing = left / max(queue.input + queue.held * per_ps - ahead, left) if left > 0 else 0
    meter_queue(queue, state.kernel.now_ps)
    for i in range(0 if queue.is_last else queue.count):
        leg = leg_at(queue, i)
        pass_on(leg + 1, (leg.flux + leg.held * per_ps) * queue.passing)
    subflow = queue.first_tail
    while subflow != NULL:
        leg, flux = tail_leg(subflow), draining(subflow, region) * allowed
        if not queue.is_last:
            leg[1].queue.incoming -= leg[1].flux * leg[1].cost
            pass_on(leg + 1, flux)
        flux = min(flux * region.step_ps, leg.held)
        leg.held -= flux
        queue.held -= flux * leg.cost
        subflow = subflow.next
    return release_tails(state, queue, region)


cdef inline double draining(const Subflow* subflow, const Region* region) noexcept nogil:
    cdef const Leg* leg = tail_leg(subflow)
    return leg.held / max((subflow.due - leg.queue.served) / leg.queue.service, region.step_ps)


cdef inline int release_tails(
    State* state, FluidQueue* queue, const Region* region
) except -1 nogil:
    """Those that will be through before the next tick."""
    cdef double wait_ps
    while queue.first_tail != NULL:
        wait_ps = (queue.first_tail.due - queue.served) / queue.service
        if wait_ps > region.step_ps:
            break
        post_record(state, TAIL, queue.first_tail, later_by(state.kernel.now_ps, wait_ps))
        queue.first_tail = queue.first_tail.next
    return 0


cdef int dissolve(State* state, Region* region) except -1 nogil:
    cdef FluidQueue** queues = region.queues
    cdef int32_t count = region.count, i, j
    retire_drained(state, region, True)
    for i in range(count):
        queues[i].link.region, queues[i].link.ticked_ps = NULL, state.kernel.now_ps
        leave_queue(queues[i], state.kernel.now_ps)
        for j in range(queues[i].count):
            subflow_of(queues[i].legs[j]).in_region = False
    count = list_sources(state, region)
    drop_region(state, region)
    return update_sources(state, count)


cdef int32_t list_sources(State* state, const Region* region) noexcept nogil:
    """In `Fluid.touched`, since updating them may merge regions. They are the first queues."""
    cdef int32_t found = 0, i
    for i in range(region.count):
        if not region.queues[i].is_source:
            break
        if region.queues[i].count:
            state.fluid.touched[found] = region.queues[i].link.source
            found += 1
    return found


cdef int update_sources(State* state, int32_t count) except -1 nogil:
    cdef Source** sources = state.fluid.touched
    cdef int32_t shared = -1, i
    for i in range(count):
        if not sources[i].shares_memory:
            update_source(state, sources[i])
        elif sources[i].gpu != shared:
            shared = sources[i].gpu
            update_ports(state, shared)
    return 0
