cdef Solution* new_solution(const Pattern* pattern, const Moment* arrivals) except NULL nogil:
    cdef bint ring = pattern.shape == RING
    cdef int64_t sides = 0 if ring else pattern.side_count, i
    cdef size_t head = (
        sizeof(Solution)
        + pattern.size * (sizeof(Moment) + sizeof(Departure))
        + sides * sizeof(Outcome)
    )
    cdef size_t size = head + (0 if ring else pattern.marks) * sizeof(Mark)
    cdef Solution* solution = <Solution*>resized(NULL, size, 1)
    solution.next, solution.bytes, solution.fixed_ps, solution.last_ps = NULL, size, 0, 0
    solution.arrivals = <Moment*>(solution + 1)
    solution.departures = <Departure*>(solution.arrivals + pattern.size)
    solution.outcomes = <Outcome*>(solution.departures + pattern.size)
    memcpy(solution.arrivals, arrivals, pattern.size * sizeof(Moment))
    memset(solution.outcomes, 0, sides * sizeof(Outcome))
    for i in range(pattern.size):
        solution.departures[i].end.time_ps = solution.departures[i].sent_ps = -1
    cdef Mark* marks = <Mark*>(solution.outcomes + sides)
    for i in range(sides):
        solution.outcomes[i].tape.marks = marks
        marks += pattern.sides[i].transfers
    return solution


cdef void note_receiver(Outcome* outcome, const LogicalProcess* process) noexcept nogil:
    cdef const RateReceiver* receiver = &process.rate.receiver
    outcome.deepest, outcome.deepest_at_ps = process.stats.deepest, process.stats.deepest_at_ps
    outcome.backlog, outcome.backlog_at_ps = receiver.backlog.total, receiver.backlog_at_ps
    outcome.served_at = receiver.served_at


cdef void find_last(Solution* solution, const Pattern* pattern) noexcept nogil:
    cdef const Tape* tape
    cdef int32_t i
    for i in range(pattern.size):
        solution.fixed_ps = max(solution.fixed_ps, solution.departures[i].sent_ps)
        solution.last_ps = max(solution.last_ps, solution.departures[i].end.time_ps)
    solution.last_ps = max(solution.last_ps, solution.fixed_ps)
    for i in range(0 if pattern.shape == RING else pattern.side_count):
        tape = &solution.outcomes[i].tape
        solution.last_ps = max(solution.last_ps, tape.offset_ps + tape.whole.to_ps)


cdef void commit_outcomes(
    State* state, const Pattern* pattern, const Solution* solution, int64_t origin_ps
) noexcept nogil:
    cdef const Outcome* outcome
    cdef LogicalProcess* process
    cdef RateReceiver* receiver
    cdef int32_t i
    for i in range(pattern.side_count):
        outcome, process = &solution.outcomes[i], process_of(state, &pattern.sides[i])
        play_tape(&process.stats, pattern.sides[i].number & 1 == SENDER, &outcome.tape, origin_ps)
        if pattern.sides[i].number & 1 == RECEIVER:
            count_queued(&process.stats, outcome.deepest, origin_ps + outcome.deepest_at_ps)
            receiver = &process.rate.receiver
            receiver.backlog.total = outcome.backlog
            receiver.backlog_at_ps = origin_ps + outcome.backlog_at_ps
            receiver.served_at = to_fixed(origin_ps) + outcome.served_at
