cdef double TOLERANCE = 1 + 1e-6  # of an overload


cdef int open_fluid_links(State* state) except -1 nogil:
    cdef const Program* program = &state.program
    cdef Fluid* fluid = &state.fluid
    cdef int64_t count = program.links_count, channels = program.channels, i, channel
    cdef int64_t wires = own_link(program, 0, 0)
    cdef const Link* spec
    cdef FluidLink* link
    cdef FluidQueue* queue
    fluid.queues = <FluidQueue*>zeroed(count * (channels + 1), sizeof(FluidQueue))
    fluid.links = <FluidLink*>zeroed(count, sizeof(FluidLink))
    queue = fluid.queues
    for i in range(count):
        spec, link = &program.links[i], &fluid.links[i]
        link.meter, link.queues, link.ticked_ps = &state.links.meters[i], queue, -1
        if i >= wires:  # the pushes' reads have a queue of their own, for its meter
            link.queue_count = 1 if (i - wires) % OWN_LINKS == WRITES else 2
        else:
            link.queue_count = 2 if is_port(program, spec) else channels
        for channel in range(link.queue_count):
            queue.link, queue.is_last = link, i >= wires and link.queue_count == 1
            queue.is_source = channel and (i >= wires or is_port(program, spec))
            queue.order = (<int64_t>spec.layer << 40) + (channel << 24) + spec.order
            if queue.is_source:
                queue.order = -1
            queue += 1
        set_capacity(link, &state.links.states[i])
    return 0


cdef void close_fluid_links(State* state) noexcept nogil:
    cdef int64_t i
    if state.fluid.queues != NULL:
        for i in range(state.program.links_count * (state.program.channels + 1)):
            free(state.fluid.queues[i].legs)
    free(state.fluid.queues)
    free(state.fluid.links)


cdef void set_capacity(FluidLink* link, const LinkState* state) noexcept nogil:
    cdef const Link* spec = state.spec
    cdef int32_t i
    link.capacity = <double>state.Bps * spec.width / 1e12
    link.byte_ps = 1 / link.capacity
    link.buffer = <double>(spec.buffer_bytes - spec.buffer_bytes % spec.line_bytes) * spec.width
    link.line_ps = spec.line_bytes * 1e12 / state.Bps
    link.loop_ps = link.line_ps + spec.delay_ps + spec.credit_ps
    if link.region == NULL:
        for i in range(link.queue_count):
            reset_queue(&link.queues[i])


cdef inline double idle_limit(const FluidLink* link) noexcept nogil:
    return min(link.capacity, link.buffer / link.loop_ps) if link.buffer else link.capacity


cdef void reset_queue(FluidQueue* queue) noexcept nogil:
    queue.service = queue.limit = idle_limit(queue.link)
    queue.passing = queue.gain = 1
    queue.backlog = queue.held = queue.wait_ps = queue.stay = queue.holding = queue.staying = 0


cdef inline int add_leg(FluidQueue* queue, Leg* leg) except -1 nogil:
    if queue.count == queue.room:
        queue.legs = <Leg**>resized(queue.legs, 2 * queue.room + 4, sizeof(Leg*))
        queue.room = 2 * queue.room + 4
    leg.flux = leg.held = 0
    leg.queue, leg.slot = queue, queue.count
    queue.legs[queue.count] = leg
    queue.count += 1
    queue.link.legs += 1
    return 0


cdef inline void remove_leg(Leg* leg, int64_t now_ps) noexcept nogil:
    cdef FluidQueue* queue = leg.queue
    queue.count -= 1
    queue.link.legs -= 1
    queue.legs[leg.slot] = queue.legs[queue.count]
    queue.legs[leg.slot].slot = leg.slot
    if queue.is_source:
        return
    queue.held = max(queue.held - leg.held * leg.cost, 0)
    if not queue.count:
        queue.input = queue.backlog = 0
    elif leg.flux:
        advance_queue(queue, now_ps)
        queue.input = max(queue.input - leg.flux * leg.cost, 0)
    else:
        return
    meter_queue(queue, now_ps)


cdef inline void advance_queue(FluidQueue* queue, int64_t now_ps) noexcept nogil:
    cdef double elapsed_ps = now_ps - queue.at_ps
    if queue.link.region != NULL:
        queue.backlog = max(
            queue.backlog + (queue.input - queue.service) * elapsed_ps * queue.gain, 0
        )
        queue.served += queue.service * elapsed_ps
    queue.at_ps = now_ps


cdef inline bint feed(Leg* leg, double rate, int64_t now_ps) noexcept nogil:
    cdef double change = rate - leg.flux
    cdef bint overloads = False
    cdef FluidQueue* queue = leg.queue
    leg.flux = rate
    while not queue.is_last:
        leg += 1
        queue = leg.queue
        advance_queue(queue, now_ps)
        change = max(change, -leg.flux)
        leg.flux += change
        queue.input = max(queue.input + change * leg.cost, 0)
        meter_queue(queue, now_ps)
        overloads |= is_overloaded(queue)
        change *= queue.passing
    return overloads


cdef inline bint is_overloaded(const FluidQueue* queue) noexcept nogil:
    return (
        queue.input > queue.service * TOLERANCE
        or queue.link.output > queue.link.capacity * TOLERANCE
    )


cdef inline void meter_queue(FluidQueue* queue, int64_t now_ps) noexcept nogil:
    if queue.backlog or queue.input > queue.service * TOLERANCE:
        set_output(queue, queue.service, queue.limit < queue.link.capacity, now_ps)
    else:
        set_output(queue, queue.input, False, now_ps)


cdef inline void set_output(
    FluidQueue* queue, double output, bint blocked, int64_t now_ps
) noexcept nogil:
    cdef FluidLink* link = queue.link
    cdef Meter* meter = link.meter
    cdef int32_t i
    if output == queue.output and blocked == queue.blocked:
        return
    update_meter(meter, now_ps)
    link.blocked += blocked - queue.blocked
    queue.output, queue.blocked = output, blocked
    link.output = 0
    for i in range(link.queue_count):
        link.output += link.queues[i].output
    meter.rates.busy_ps = min(link.output * link.byte_ps, 1)
    meter.rates.stalled_ps = 1 - meter.rates.busy_ps if link.blocked else 0
    meter.fullest = max(meter.fullest, output * link.loop_ps + queue.holding)


cdef inline int128 later_by(int64_t now_ps, double duration_ps) noexcept nogil:
    return <int128>now_ps + <int64_t>(min(max(duration_ps, 0), 5e18) + 0.5)
