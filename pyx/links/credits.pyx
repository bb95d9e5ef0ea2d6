cdef int open_credits(State* state) except -1 nogil:
    cdef int64_t count = state.program.links_count
    state.kernel.types[<int>ADMIT].handler = credits_on_admit
    state.kernel.types[<int>LINK_CHANGE].handler = credits_on_change
    state.kernel.types[<int>ARRIVAL].handler = on_arrival
    state.kernel.types[<int>CREDIT].handler = on_credit
    state.kernel.types[<int>LINK_FREE].handler = on_link_free
    state.credits.transmitters = <Transmitter*>zeroed(count, sizeof(Transmitter))
    state.credits.channels = <Channel*>zeroed(count * state.program.channels, sizeof(Channel))
    return 0


cdef void close_credits(State* state) noexcept nogil:
    free(state.credits.transmitters)
    free(state.credits.channels)
    free_pool(&state.credits.lines)
    free_pool(&state.credits.stripes)


cdef int credits_on_admit(State* state, Event* event) except -1 nogil:
    cdef ActiveTransfer* due = take_due(state, process_at(state, event.target))
    cdef ActiveTransfer* active
    cdef Passage* passage
    while due != NULL:
        active, due = due, due.next
        passage = open_passage(state, active)
        passage.open = passage.transfer.lines
        join_turns(state, passage)
    return 0


cdef int join_turns(State* state, Passage* passage) except -1 nogil:
    cdef Stripe* rest = deal_stripes(state, &state.credits.stripes, passage)
    cdef Stripe* stripe
    cdef int32_t link
    while rest != NULL:
        stripe, rest = rest, rest.next
        link = link_of_stripe(stripe)
        take_last_turn(&state.credits.transmitters[link], stripe)
        await_link(state, link)
    return 0


cdef int credits_on_change(State* state, Event* event) except -1 nogil:
    cdef Transmitter* transmitter
    cdef Stripe* stripe
    cdef int32_t link
    sample_links(state)
    change_links(state)
    for link in range(state.program.links_count):
        transmitter = &state.credits.transmitters[link]
        transmitter.cost = 0
        if transmitter.first_turn != NULL:
            await_link(state, link)  # to end its stall, if it gets nothing anew
        while transmitter.first_turn != NULL:
            stripe, transmitter.first_turn = transmitter.first_turn, transmitter.first_turn.next
            stripe.passage.unsent += stripe.lines
            release(&state.credits.stripes, stripe)
    cdef Passage* passage = state.links.passages
    while passage != NULL:
        if passage.unsent:
            reroute(state, passage)
            join_turns(state, passage)
        passage = passage.next
    return 0


cdef int on_arrival(State* state, Event* event) except -1 nogil:
    cdef Lines* on_wire = &state.credits.transmitters[<int32_t>event.value].on_wire
    cdef Line* line = take_line(on_wire)
    sample_links(state)
    if on_wire.first != NULL:
        set_timer(&state.kernel, 0, ARRIVAL, line.hop.link, floor_ps(on_wire.first.arrives_at))
    line.hop += 1
    line.place += 1
    cdef int32_t link = line.hop.link
    cdef Meter* meter = &state.links.meters[link]
    update_meter(meter, event.time_ps)
    meter.rates.queued += line_cost(state, line) / 65536.0
    append_line(&channel_of(state, line.hop).waiting, line)
    if not state.credits.transmitters[link].wakes:
        send_lines(state, link)
    note_depth(meter, meter.rates.queued, event.time_ps)
    return 0


cdef int on_credit(State* state, Event* event) except -1 nogil:
    cdef int64_t channel = <int64_t>(event.value >> 64)
    cdef int32_t link = channel // state.program.channels
    sample_links(state)
    state.credits.channels[channel].held -= <int64_t>event.value
    return await_link(state, link) if state.links.meters[link].rates.stalled_ps else 0


cdef int on_link_free(State* state, Event* event) except -1 nogil:
    sample_links(state)
    state.credits.transmitters[<int32_t>event.value].wakes = False
    return send_lines(state, <int32_t>event.value)


cdef inline int await_link(State* state, int32_t link) except -1 nogil:
    """Sends once the link is free, after all else that the instant brings."""
    cdef Transmitter* transmitter = &state.credits.transmitters[link]
    if not transmitter.wakes:
        transmitter.wakes = True
        post(
            &state.kernel, 0, LINK_FREE, 0,
            larger(floor_ps(transmitter.free_at), state.kernel.now_ps),
        ).value = link
    return 0


cdef int send_lines(State* state, int32_t link) except -1 nogil:
    cdef Transmitter* transmitter = &state.credits.transmitters[link]
    cdef Meter* meter = &state.links.meters[link]
    cdef Line* line
    update_meter(meter, state.kernel.now_ps)
    meter.rates.stalled_ps = 0
    while transmitter.first_turn != NULL or meter.rates.queued:
        if floor_ps(transmitter.free_at) > state.kernel.now_ps:
            return await_link(state, link)
        line = next_line(state, link)
        if line == NULL:
            meter.rates.stalled_ps = 1
            return 0
        transmit(state, line)
    return 0


cdef inline Line* next_line(State* state, int32_t link) except? NULL nogil:
    """The earliest arrival that has credit, or a line of the stripe whose turn it is."""
    cdef Transmitter* transmitter = &state.credits.transmitters[link]
    cdef const Link* spec = &state.program.links[link]
    cdef Channel* channels = &state.credits.channels[link * state.program.channels]
    cdef Stripe* stripe = transmitter.first_turn
    cdef Channel* earliest = NULL
    cdef Line* line
    cdef int32_t i
    for i in range(state.program.channels):
        line = channels[i].waiting.first
        if line != NULL and has_credit(spec, &channels[i], line_cost(state, line)) and (
            earliest == NULL or line.arrives_at < earliest.waiting.first.arrives_at
        ):
            earliest = &channels[i]
    if stripe != NULL and (earliest == NULL or not transmitter.pushed_last):
        i = READER if stripe.port == NULL else FIRST_WIRE
        if has_credit(spec, channels, cost_at(class_of(state, stripe.passage), i, LONGEST_PATH)):
            transmitter.pushed_last = True
            return new_line(state, transmitter, i)
    if earliest == NULL:
        return NULL
    transmitter.pushed_last = False
    line = take_line(&earliest.waiting)
    state.links.meters[link].rates.queued -= line_cost(state, line) / 65536.0
    note_wait(line.passage, link, state.kernel.now_ps - <int64_t>floor_ps(line.arrives_at))
    return line


cdef inline Line* new_line(State* state, Transmitter* transmitter, int32_t place) except NULL nogil:
    cdef Line* line = <Line*>allocate(&state.credits.lines, sizeof(Line))
    cdef Stripe* stripe = transmitter.first_turn
    cdef Passage* passage = stripe.passage
    line.passage, line.hop = passage, &deal_line(stripe).hops[place]
    line.place, line.length = place, passage.route.length
    line.arrives_at = to_fixed(state.kernel.now_ps)
    line.bytes = min(<int64_t>passage.unsent_bytes, class_of(state, passage).line_bytes)
    passage.unsent_bytes -= line.bytes
    transmitter.first_turn = stripe.next
    if stripe.lines:
        take_last_turn(transmitter, stripe)
    else:
        release(&state.credits.stripes, stripe)
    state.progress.lines_sent += 1
    return line


cdef inline int transmit(State* state, Line* line) except -1 nogil:
    cdef const TransferClass* cls = class_of(state, line.passage)
    cdef int32_t link = line.hop.link
    cdef const Link* spec = &state.program.links[link]
    cdef Transmitter* transmitter = &state.credits.transmitters[link]
    cdef Channel* channel = channel_of(state, line.hop)
    cdef FixedTime start = larger(line.arrives_at, to_fixed(state.kernel.now_ps))
    if line.place == FIRST_WIRE and not cls.pull:  # ports share HBM reads in turn
        start = occupy(state, line, -1, larger(start, transmitter.free_at))
    start = occupy(state, line, 0, start)
    if line.place > FIRST_WIRE:
        return_credit(
            state, line, -1, floor_ps(start) + state.program.links[(line.hop - 1).link].credit_ps
        )
    if line.place == line.length - 1:
        return store_line(state, line, ceil_ps(transmitter.free_at))
    if line.place != READS:
        channel.held += buffer_cost(spec, line_cost(state, line))
        state.links.meters[link].fullest = max(
            state.links.meters[link].fullest, channel.held / 65536.0
        )
    line.arrives_at = transmitter.free_at + to_fixed(spec.delay_ps)
    if transmitter.on_wire.first == NULL:
        set_timer(&state.kernel, 0, ARRIVAL, link, floor_ps(line.arrives_at))
    append_line(&transmitter.on_wire, line)
    return 0


cdef inline FixedTime occupy(
    State* state, const Line* line, int32_t offset, FixedTime ready_at
) noexcept nogil:
    """Puts the line on the link that lies `offset` from its own, and returns when it starts."""
    cdef int32_t link = line.hop[offset].link, place = line.place + offset
    cdef Transmitter* transmitter = &state.credits.transmitters[link]
    cdef int64_t cost = cost_at(class_of(state, line.passage), place, line.length)
    cdef FixedTime start = larger(ready_at, transmitter.free_at)
    if cost != transmitter.cost:
        transmitter.cost = cost
        transmitter.line_time = ceil_div(
            (<int128>1_000_000_000_000 << 16) * cost, state.links.states[link].Bps
        )
    transmitter.free_at = start + transmitter.line_time
    state.links.meters[link].totals.busy_ps += <int64_t>transmitter.line_time / 4294967296.0
    count_carried(state, line.passage, link, place, line.bytes)
    return start


cdef inline int return_credit(
    State* state, const Line* line, int32_t offset, int128 time_ps
) except -1 nogil:
    cdef const Hop* hop = &line.hop[offset]
    cdef int64_t cost = cost_at(class_of(state, line.passage), line.place + offset, line.length)
    cdef int128 channel = channel_of(state, hop) - state.credits.channels
    post(&state.kernel, 0, CREDIT, 0, time_ps).value = channel << 64 | <int128>buffer_cost(
        &state.program.links[hop.link], cost
    )
    return 0


cdef inline int store_line(State* state, Line* line, int128 stored_ps) except -1 nogil:
    cdef Passage* passage = line.passage
    check_clock(stored_ps)
    if class_of(state, passage).pull:
        return_credit(state, line, -line.place, stored_ps + request_delay(state, passage))
    release(&state.credits.lines, line)
    passage.open -= 1
    passage.stored_ps = <int64_t>stored_ps
    return 0 if passage.open else close_passage(state, passage, passage.route.latency_ps)


cdef inline const TransferClass* class_of(
    const State* state, const Passage* passage
) noexcept nogil:
    return &state.program.classes[passage.transfer.cls]


cdef inline int64_t line_cost(const State* state, const Line* line) noexcept nogil:
    return cost_at(class_of(state, line.passage), line.place, line.length)


cdef inline int64_t buffer_cost(const Link* link, int64_t cost) noexcept nogil:
    """A protocol's line may be longer than a plain one by its rounding, and still fits."""
    return min(cost, link.line_bytes << 16)


cdef inline bint has_credit(const Link* link, const Channel* channel, int64_t cost) noexcept nogil:
    return not link.buffer_bytes or (
        channel.held + buffer_cost(link, cost) <= link.buffer_bytes << 16
    )


cdef inline Channel* channel_of(State* state, const Hop* hop) noexcept nogil:
    return &state.credits.channels[hop.link * state.program.channels + hop.channel]


cdef inline void take_last_turn(Transmitter* transmitter, Stripe* stripe) noexcept nogil:
    if transmitter.first_turn == NULL:
        transmitter.first_turn = stripe
    else:
        transmitter.last_turn.next = stripe
    transmitter.last_turn, stripe.next = stripe, NULL


cdef inline void append_line(Lines* lines, Line* line) noexcept nogil:
    if lines.first == NULL:
        lines.first = line
    else:
        lines.last.next = line
    lines.last, line.next = line, NULL


cdef inline Line* take_line(Lines* lines) noexcept nogil:
    cdef Line* line = lines.first
    lines.first = line.next
    return line
