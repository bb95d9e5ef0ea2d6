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
    cdef int64_t steps, start_ps, next_ps, until_ps, lead_ps, _
    cdef int64_t size = pattern.size, ack_ps = ring.ack_ps, step_ps = ack_ps + ring.crossing_ps
    cdef const Moment* arrivals = solution.arrivals
    cdef Stats* sender
    cdef LogicalProcess* receiver
    for member in range(size if pattern.side_count else 0):
        sender = &process_at(state, pattern.transfers[member].src).stats
        receiver = process_at(state, pattern.transfers[member].dst)
        behind, start_ps, lead_ps, steps, until_ps = member, -ack_ps, origin_ps, 0, -1
        for _ in range(pattern.rounds):
            next_ps = max(start_ps + ack_ps, arrivals[behind].time_ps + lead_ps)
            if next_ps > until_ps:  # until then the steps fall into the same bins, and are summed
                account_steps(ring, sender, &receiver.stats, steps, start_ps)
                steps, until_ps = -1, account_steps(ring, sender, &receiver.stats, 1, next_ps)
            steps, start_ps, lead_ps = steps + 1, next_ps, lead_ps + step_ps
            behind = (behind or size) - 1
        account_steps(ring, sender, &receiver.stats, steps, start_ps)
        receiver.rate.receiver.served_at = to_fixed(
            start_ps + ring.finish_ps + state.kernel.lookahead_ps
        )


cdef int64_t account_steps(
    const Ring* ring, Stats* sender, Stats* receiver, int64_t steps, int64_t last_start_ps
) noexcept nogil:
    """Returns the latest start of a step that would fall into the same bins at both ends."""
    if not steps:
        return -1
    return last_start_ps + min(
        account_end_of_steps(sender, True, ring.sent, steps, last_start_ps),
        account_end_of_steps(receiver, False, ring.received, steps, last_start_ps),
    )


cdef inline int64_t account_end_of_steps(
    Stats* stats, bint sends, Mark mark, int64_t steps, int64_t start_ps
) noexcept nogil:
    mark.wire, mark.memory = mark.wire * steps, mark.memory * steps
    account_mark(stats, sends, &mark, start_ps)
    return room_in_bins(stats, sends, start_ps + mark.from_ps, start_ps + mark.to_ps)
