cdef double UNLIMITED = 1e300


cdef int open_sources(State* state) except -1 nogil:
    cdef const Program* program = &state.program
    cdef Fluid* fluid = &state.fluid
    cdef int32_t gpus = program.processes_count, gpu, link
    cdef int32_t count = program.first_link[gpus] + gpus
    cdef double capacity
    fluid.sources = <Source*>zeroed(count, sizeof(Source))
    fluid.touched = <Source**>zeroed(count, sizeof(Source*))
    fluid.levels = <double*>zeroed(gpus, sizeof(double))
    for gpu in range(gpus):
        capacity, fluid.levels[gpu] = 0, UNLIMITED
        for link in range(program.first_link[gpu], program.first_link[gpu + 1]):
            capacity += <double>program.links[link].Bps * program.links[link].width
        for link in range(program.first_link[gpu], program.first_link[gpu + 1]):
            attach_source(&fluid.sources[link], &fluid.links[link], gpu)
            fluid.sources[link].shares_memory = capacity > program.processes[gpu].memory_Bps
        link = count - gpus + gpu
        attach_source(&fluid.sources[link], &fluid.links[own_link(program, gpu, READER)], gpu)
        fluid.sources[link].is_reader = True
    return 0


cdef void attach_source(Source* source, FluidLink* link, int32_t gpu) noexcept nogil:
    link.source, source.queue, source.gpu, source.end_ps = source, &link.queues[1], gpu, -1


cdef void close_sources(State* state) noexcept nogil:
    cdef int64_t gpus = state.program.processes_count, i
    if state.fluid.sources != NULL:
        for i in range(state.program.first_link[gpus] + gpus):
            free(state.fluid.sources[i].ends.entries)
    free(state.fluid.sources)
    free(state.fluid.touched)
    free(state.fluid.levels)


cdef inline void advance_source(State* state, Source* source) noexcept nogil:
    cdef double turns = source.pace * (state.kernel.now_ps - source.at_ps)
    source.clock += turns
    source.requested += turns * source.turn_bytes
    source.at_ps = state.kernel.now_ps
    state.progress.fluid_lines += turns * source.turn_lines


cdef inline int join_source(State* state, Source* source, Subflow* subflow) except -1 nogil:
    cdef int64_t bits
    advance_source(state, source)
    if not source.ends.size:
        source.clock = source.requested = source.in_flight = source.pace = 0
        source.since_ps = state.kernel.now_ps
    subflow.end_clock = source.clock + subflow.lines / legs_of(subflow).held
    add_turn(source, subflow, legs_of(subflow).held)
    memcpy(&bits, &subflow.end_clock, sizeof(bits))  # positive doubles are ordered as their bits
    state.fluid.started += 1
    return push(&source.ends, <int128>bits << 64 | <int128>state.fluid.started, subflow)


cdef inline Subflow* leave_source(Source* source) noexcept nogil:
    cdef Subflow* subflow = <Subflow*>pop(&source.ends).item
    add_turn(source, subflow, -legs_of(subflow).held)
    legs_of(subflow).held = 0
    if not source.ends.size:
        source.turn_bytes = source.turn_reads = source.turn_lines = 0
    return subflow


cdef inline void add_turn(Source* source, Subflow* subflow, double weight) noexcept nogil:
    source.turn_bytes += weight * legs_of(subflow).cost
    source.turn_reads += weight * subflow.read_cost
    source.turn_lines += weight


cdef inline Subflow* first_to_end(const Source* source) noexcept nogil:
    return <Subflow*>source.ends.entries[0].item


cdef inline void set_pace(State* state, Source* source) noexcept nogil:
    cdef FluidQueue* queue = source.queue
    cdef int64_t now_ps = state.kernel.now_ps
    cdef bint blocked = source.ends.size and queue.limit < queue.link.capacity
    cdef double most
    advance_source(state, source)
    source.pace = queue.service / source.turn_bytes if source.ends.size else 0
    if source.shares_memory and source.ends.size:
        most = state.fluid.levels[source.gpu] * width_of(state, source) / source.turn_reads
        if most < source.pace:
            source.pace, blocked = most, False
    queue.input = source.pace * source.turn_bytes
    set_output(queue, queue.input, blocked, now_ps)
    if source.is_reader:
        if source.ends.size:
            most = min(
                source.pace * first_to_end(source).round_trip_ps,
                first_to_end(source).end_clock - source.clock,
            )
            queue.link.meter.fullest = max(queue.link.meter.fullest, most * source.turn_bytes)
        return
    queue = &state.fluid.links[own_link(&state.program, source.gpu, READS)].queues[1]
    most = source.pace * source.turn_reads
    queue.input += most - source.reading
    source.reading = most
    if queue.input < queue.link.capacity * 1e-12:  # rounding
        queue.input = 0
    set_output(queue, queue.input, False, now_ps)


cdef inline double width_of(const State* state, const Source* port) noexcept nogil:
    return state.program.links[port - state.fluid.sources].width


cdef inline int plan_end(State* state, Source* source) except -1 nogil:
    cdef const Region* region = source.queue.link.region
    cdef int128 end_ps = -1
    if source.ends.size:
        end_ps = later_by(
            state.kernel.now_ps, (first_to_end(source).end_clock - source.clock) / source.pace
        )
    if region != NULL and end_ps > region.tick_ps:
        end_ps = -1
    if end_ps >= 0 and end_ps != source.end_ps:
        post_record(state, SUBFLOW_SENT, source, end_ps)
    source.end_ps = <int64_t>end_ps
    return 0


cdef void share_reads(State* state, int32_t gpu) noexcept nogil:
    cdef const FluidLink* reads = &state.fluid.links[own_link(&state.program, gpu, READS)]
    cdef double capacity = max(reads.capacity - reads.queues[0].output, reads.capacity / 2)
    cdef double level = 0, last = -1, left, width, wanted
    cdef const Source* port
    cdef int32_t link
    while level > last:
        left, width = capacity, 0
        for link in range(state.program.first_link[gpu], state.program.first_link[gpu + 1]):
            port = &state.fluid.sources[link]
            if port.ends.size:
                wanted = port.queue.service / port.turn_bytes * port.turn_reads
                if wanted <= level * width_of(state, port):
                    left -= wanted
                else:
                    width += width_of(state, port)
        last, level = level, left / width if width else UNLIMITED
    state.fluid.levels[gpu] = last


cdef double window_lag(const Source* reader, const Subflow* subflow) noexcept nogil:
    """A window that binds goes out in one burst each round trip, where the fluid flows evenly."""
    cdef const FluidLink* link = reader.queue.link
    if not link.buffer or reader.requested <= link.buffer:
        return 0
    cdef double windows = reader.requested / link.buffer - 1e-3
    cdef double pause_ps = subflow.round_trip_ps - link.buffer * link.byte_ps
    return max(pause_ps, 0) * (1 - (windows - <int64_t>min(windows, 1e18)))


cdef double window_limit(
    Source* reader, double elapsed_ps, double step_ps, int64_t now_ps
) noexcept nogil:
    """The window in each mean round trip, and what is unused of it in this step.

    What is in flight drains as through a filter as slow as the longest round trip.
    """
    cdef FluidQueue* queue = reader.queue
    cdef double window = queue.link.buffer, mean_ps = 0, longest_ps = 0, trip_ps
    cdef const Leg* leg
    cdef int32_t i
    for i in range(queue.count):
        leg = queue.legs[i]
        if leg.held:
            trip_ps = subflow_of(leg).round_trip_ps
            while not leg.queue.is_last:
                leg += 1
                trip_ps += leg.queue.wait_ps
            mean_ps += trip_ps * queue.legs[i].held / reader.turn_lines
            longest_ps = max(longest_ps, trip_ps)
    cdef double evenness = mean_ps / longest_ps
    elapsed_ps = min(elapsed_ps, <double>(now_ps - reader.since_ps))
    reader.in_flight += queue.output * elapsed_ps * evenness
    reader.in_flight = min(reader.in_flight * longest_ps / (longest_ps + elapsed_ps), window)
    queue.holding = reader.in_flight
    queue.link.meter.fullest = max(queue.link.meter.fullest, reader.in_flight)
    return window / mean_ps + (window - reader.in_flight) / (step_ps * evenness)
