cdef struct Run:            # of steps whose work falls into the same bins at one side
    int64_t steps           # not yet accounted
    int64_t until_ps        # the last start that would join it


cdef void open_ring(State* state, Ring* ring, const Pattern* pattern) noexcept nogil:
    cdef const Transfer* transfer = pattern.transfers
    cdef const TransferClass* cls = &state.program.classes[transfer.cls]
    cdef const Endpoint* endpoint = &process_at(state, transfer.src).fabric
    cdef const Cost* sending = &endpoint.sender.rates.costs[transfer.cls]
    cdef const Cost* receiving = &endpoint.receiver.costs[transfer.cls]
    cdef int64_t lines = transfer.lines, ports = endpoint.sender.rates.ports
    cdef int64_t sending_ps = time_to_send(to_fixed(lines), sending.pace)
    cdef FixedTime lag = last_line_lag(sending, lines, ports) if lines else 0
    cdef FixedTime forwarded = forwarding_time(receiving, lag) if lines else 0
    ring.finish_ps, ring.crossing_ps = cls.delay_ps + sending_ps, cls.latency_ps
    cdef int64_t stored_ps = ring.finish_ps + ceil_ps(forwarded) + cls.latency_ps
    ring.ack_ps = stored_ps + cls.latency_ps
    ring.sent = Mark(
        sending.wire * lines, sending.memory * lines, cls.delay_ps, ring.finish_ps + ceil_ps(lag)
    )
    ring.received = Mark(
        receiving.wire * lines, receiving.memory * lines, cls.delay_ps + cls.latency_ps, stored_ps
    )
    ring.path.software = cls.software_ps
    if sending.wire >= sending.memory * ports:
        ring.path.link = sending_ps
    else:
        ring.path.memory = sending_ps


cdef inline void solve_ring(
    const Ring* ring, const Pattern* pattern, Solution* solution
) noexcept nogil:
    """The last window holds every member, so one maximum slides backwards, twice round."""
    cdef const Moment* arrivals = solution.arrivals
    cdef const Moment* winner = arrivals
    cdef const Moment* rival
    cdef int32_t size = pattern.size, member, leaver = pattern.rounds % size, lap
    cdef int64_t best_ps = winner.time_ps, step_ps = ring.ack_ps + ring.crossing_ps, latest_ps = 0
    cdef Moment* end
    for lap in range(2):
        for member in range(size - 1, -1, -1):
            best_ps -= ring.crossing_ps
            rival = &arrivals[member]
            if rival.time_ps > best_ps or (
                rival.time_ps == best_ps and outranks(&rival.path, &winner.path)
            ):
                winner, best_ps = rival, rival.time_ps
            if lap:
                leaver = (leaver or size) - 1  # the member that is `rounds` ahead
                end = &solution.departures[leaver].end
                end.time_ps, end.path = best_ps + pattern.rounds * step_ps, winner.path
                add_path(&end.path, &ring.path, pattern.rounds)
                latest_ps = max(latest_ps, best_ps)
    solution.fixed_ps = latest_ps + (pattern.rounds - 1) * step_ps + ring.finish_ps


cdef void commit_ring(
    State* state, const Ring* ring, const Pattern* pattern, const Solution* solution,
    int64_t origin_ps
) noexcept nogil:
    cdef int32_t member, behind
    cdef int64_t _, start_ps, before_ps, lead_ps
    cdef Stats* sender
    cdef LogicalProcess* receiver
    cdef Run sent, received
    for member in range(pattern.size if pattern.side_count else 0):
        sender = &process_at(state, pattern.transfers[member].src).stats
        receiver = process_at(state, pattern.transfers[member].dst)
        sent = received = Run(0, -1)
        behind, start_ps, lead_ps = member, -ring.ack_ps, origin_ps
        for _ in range(pattern.rounds):
            before_ps = start_ps
            start_ps = max(start_ps + ring.ack_ps, solution.arrivals[behind].time_ps + lead_ps)
            add_step(&sent, sender, True, &ring.sent, before_ps, start_ps)
            add_step(&received, &receiver.stats, False, &ring.received, before_ps, start_ps)
            behind = (behind or pattern.size) - 1
            lead_ps += ring.ack_ps + ring.crossing_ps
        end_run(&sent, sender, True, &ring.sent, start_ps)
        end_run(&received, &receiver.stats, False, &ring.received, start_ps)
        receiver.rate.receiver.served_at = to_fixed(
            start_ps + ring.finish_ps + state.kernel.lookahead_ps
        )


cdef inline void add_step(
    Run* steps, Stats* stats, bint sends, const Mark* mark, int64_t before_ps, int64_t start_ps
) noexcept nogil:
    if start_ps <= steps.until_ps:
        steps.steps += 1
        return
    end_run(steps, stats, sends, mark, before_ps)
    account_mark(stats, sends, mark, start_ps)
    steps.until_ps = start_ps + room_in_bins(
        stats, sends, start_ps + mark.from_ps, start_ps + mark.to_ps
    )


cdef inline void end_run(
    Run* steps, Stats* stats, bint sends, const Mark* mark, int64_t last_start_ps
) noexcept nogil:
    cdef Mark whole = mark[0]
    if steps.steps:
        whole.wire, whole.memory = mark.wire * steps.steps, mark.memory * steps.steps
        account_mark(stats, sends, &whole, last_start_ps)
        steps.steps = 0
