cdef struct Inflow:         # a receiver's backlog is `base + excess × time`, or 0 if that is less
    int128 base
    int64_t excess          # its load beyond 1
    int64_t watched         # -1 after a remainder, whose depth the next notice must note; else 0

cdef struct Winner:         # the completion that ends a member
    int64_t time_ps
    const Notice* notice
    const Cost* cost
    int32_t cls
    FixedTime waited

cdef struct Cursor:         # in a script
    const Notice* next
    const int32_t* receivers  # of the flows that have not ended
    int64_t load            # of each

cdef struct Solver:
    State* sandbox
    const Batch* batch
    const Pattern* pattern
    Solution* solution
    Inflow* inflows         # by side
    Cursor* cursors         # likewise
    Winner* winners         # by member


cdef int64_t record_batch(
    State* sandbox, const State* state, Batch* batch, const Pattern* pattern, int32_t* slots
) except -1 nogil:
    cdef int64_t notices = 2 * pattern.count + pattern.side_count, i, flows
    cdef Script* script
    batch.scripts = <Script*>zeroed(pattern.side_count + 1, sizeof(Script))
    batch.notices = <Notice*>zeroed(notices, sizeof(Notice))
    batch.paths = <CriticalPath*>zeroed(notices, sizeof(CriticalPath))
    batch.receivers = <int32_t*>zeroed(pattern.count, sizeof(int32_t))
    cdef Moment* at_once = <Moment*>zeroed(pattern.size, sizeof(Moment))
    batch.together = new_solution(pattern, at_once)
    free(at_once)

    cdef Notice* room = batch.notices
    cdef int32_t* receivers = batch.receivers
    for i in range(pattern.side_count):
        slots[pattern.sides[i].number] = i
        if pattern.sides[i].number & 1 == SENDER:
            batch.scripts[i] = Script(room, room, receivers, receivers, 0, 0)
            flows = pattern.sides[i].transfers
            room, receivers = room + 2 * flows + 1, receivers + flows
    script = &batch.scripts[pattern.side_count]
    script.first = script.end = room

    clear_sandbox(sandbox, state, pattern, batch.together)
    sandbox.kernel.direct_until_ps = -1
    cdef EventType* types = sandbox.kernel.types
    types[<int>FLOW_START].handler = types[<int>FLOW_END].handler = record_notice
    types[<int>FASTER].handler = types[<int>EMPTY].handler = record_notice
    batch.slots, sandbox.shortcuts.batch, sandbox.shortcuts.pattern = slots, batch, pattern
    run_in_sandbox(sandbox, pattern, batch.together)
    for i in range(pattern.side_count):
        slots[pattern.sides[i].number] = 0
        batch.scripts[i].idle_ps = process_of(sandbox, &pattern.sides[i]).rate.sender.idle_since_ps
    return batch.together.bytes + notices * (sizeof(Notice) + sizeof(CriticalPath))


cdef int record_notice(State* sandbox, Event* event) except -1 nogil:
    cdef Batch* batch = sandbox.shortcuts.batch
    cdef const Pattern* pattern = sandbox.shortcuts.pattern
    cdef const Message* message = <Message*>event
    cdef const Transfer* transfer = &message.transfer
    cdef Script* script = &batch.scripts[
        pattern.side_count if event.kind == EMPTY else batch.slots[2 * source_of(event) + SENDER]
    ]
    cdef Notice* notice = script.end
    cdef const Cost* cost
    if event.kind == FLOW_START and notice != script.first:
        return 0
    script.end += 1
    notice.time_ps, notice.kind = event.time_ps, <Kind>event.kind
    if event.kind == FASTER:  # a sender's receivers are all GPUs or all NICs, like itself
        cost = &process_at(sandbox, source_of(event)).fabric.receiver.costs[script.cls]
        notice.amount = load_of(cost.pace, event.value)
        return 0
    cost = &process_at(sandbox, event.target).fabric.receiver.costs[transfer.cls]
    notice.source = transfer.src_participant - pattern.first
    notice.destination = transfer.dst_participant - pattern.first
    if event.kind == FLOW_START:
        script.cls, notice.amount = transfer.cls, load_of(cost.pace, event.value)
        return 0
    batch.paths[notice - batch.notices] = message.path
    if event.kind == EMPTY:
        notice.amount = transfer.cls
        return 0
    notice.amount, notice.remainder = transfer.lines, transfer.remainder
    notice.forwarded = forwarding_time(cost, event.value)
    script.receivers_end[0] = batch.slots[2 * event.target + RECEIVER]
    script.receivers_end += 1
    return 0


cdef void close_batch(Batch* batch) noexcept nogil:
    free(batch.together)
    free(batch.scripts)
    free(batch.notices)
    free(batch.paths)
    free(batch.receivers)


cdef int solve_batch(
    State* sandbox, const State* state, const Batch* batch, const Pattern* pattern,
    Solution* solution
) except -1 nogil:
    cdef int32_t sides = pattern.side_count, i
    cdef Solver solver = Solver(sandbox, batch, pattern, solution, NULL, NULL, NULL)
    solver.inflows = <Inflow*>zeroed(
        1,
        sides * (sizeof(Inflow) + sizeof(Cursor) + sizeof(HeapEntry))
        + pattern.size * sizeof(Winner),
    )
    solver.cursors = <Cursor*>(solver.inflows + sides)
    solver.winners = <Winner*>(solver.cursors + sides)
    cdef Heap senders = Heap(<HeapEntry*>(solver.winners + pattern.size), 0, sides)
    cdef int64_t arrival_ps
    clear_sandbox(sandbox, state, pattern, solution)
    for i in range(sides):
        if pattern.sides[i].number & 1 == RECEIVER:
            solver.inflows[i].excess = -(<int64_t>1 << LOAD_BITS)
            continue
        arrival_ps = solution.arrivals[pattern.sides[i].member].time_ps
        solution.outcomes[i].tape = batch.together.outcomes[i].tape
        solution.outcomes[i].tape.offset_ps = arrival_ps
        solution.fixed_ps = max(solution.fixed_ps, arrival_ps + batch.scripts[i].idle_ps)
        solver.cursors[i] = Cursor(batch.scripts[i].first, batch.scripts[i].receivers, 0)
        push(
            &senders, key_of_notice(&pattern.sides[i], batch.scripts[i].first, arrival_ps),
            &solver.cursors[i],
        )
    while senders.size:
        play_first(&solver, &senders)
    complete_empty(&solver)
    for i in range(sides):
        if pattern.sides[i].number & 1 == RECEIVER:
            note_receiver(&solution.outcomes[i], process_of(sandbox, &pattern.sides[i]))
    for i in range(pattern.size):
        solution.departures[i].end.time_ps = solver.winners[i].time_ps
        path_of(&solver, &solver.winners[i], &solution.departures[i].end.path)
    free(solver.inflows)
    return 0


cdef inline int128 key_of_notice(
    const Side* sender, const Notice* notice, int64_t arrival_ps
) noexcept nogil:
    """Time, phase and source, as in the event queue."""
    cdef int64_t order = <int64_t>(notice.kind == FLOW_START) << 32 | sender.number
    return <int128>(arrival_ps + notice.time_ps) << 64 | order


cdef inline void play_first(Solver* solver, Heap* senders) noexcept nogil:
    """The next notice of all."""
    cdef Cursor* cursor = <Cursor*>senders.entries[0].item
    cdef const Side* sender = &solver.pattern.sides[cursor - solver.cursors]
    cdef const Script* script = &solver.batch.scripts[cursor - solver.cursors]
    cdef const Notice* notice = cursor.next
    cdef int64_t arrival_ps = solver.solution.arrivals[sender.member].time_ps
    cdef int64_t now_ps = arrival_ps + notice.time_ps
    if notice.kind == FLOW_END:
        end_flow(solver, script, cursor, arrival_ps, now_ps)
        cursor.receivers += 1
    else:
        if notice.kind == FLOW_START:
            start_flows(solver, script)
        change_loads(
            solver, cursor.receivers, script.receivers_end, notice.amount - cursor.load, now_ps
        )
        cursor.load = notice.amount
    cursor.next += 1
    if cursor.next == script.end:
        pop(senders)
    else:
        replace_top(senders, key_of_notice(sender, cursor.next, arrival_ps), cursor)


cdef inline void start_flows(Solver* solver, const Script* script) noexcept nogil:
    cdef const int32_t* side = script.receivers
    cdef LogicalProcess* receiver
    while side != script.receivers_end:
        receiver = process_of(solver.sandbox, &solver.pattern.sides[side[0]])
        receiver.rate.receiver.work.base += receiver.fabric.receiver.costs[script.cls].pace
        side += 1


cdef inline void change_loads(
    Solver* solver, const int32_t* side, const int32_t* end, int64_t change, int64_t now_ps
) noexcept nogil:
    """A backlog needs looking at only where it turns from growing to draining, or back."""
    cdef int128 shift = <int128>change * now_ps
    cdef Inflow* inflows = solver.inflows
    cdef Inflow* inflow
    while side != end:
        inflow = &inflows[side[0]]
        if ((inflow.excess - 1) ^ (inflow.excess - 1 + change)) | inflow.watched < 0:
            note_backlog(solver, side[0], now_ps)
        inflow.excess += change
        inflow.base -= shift
        side += 1


cdef inline int128 note_backlog(Solver* solver, int32_t side, int64_t now_ps) noexcept nogil:
    cdef Inflow* inflow = &solver.inflows[side]
    cdef int128 rise = <int128>inflow.excess * now_ps, backlog = larger(0, inflow.base + rise)
    inflow.base, inflow.watched = backlog - rise, 0
    count_queued(&process_of(solver.sandbox, &solver.pattern.sides[side]).stats, backlog, now_ps)
    return backlog


cdef inline void end_flow(
    Solver* solver, const Script* script, const Cursor* cursor, int64_t arrival_ps, int64_t now_ps
) noexcept nogil:
    cdef const Notice* notice = cursor.next
    cdef int32_t side = cursor.receivers[0]
    cdef Inflow* inflow = &solver.inflows[side]
    cdef LogicalProcess* process = process_of(solver.sandbox, &solver.pattern.sides[side])
    cdef RateReceiver* receiver = &process.rate.receiver
    cdef const Cost* cost = &process.fabric.receiver.costs[script.cls]
    receiver.backlog.total, receiver.backlog_at_ps = note_backlog(solver, side, now_ps), now_ps
    receiver.work.base -= cost.pace
    cdef FixedTime served_at = serve_last_line(
        process, script.cls, notice.remainder, LineWork(cost.pace, 0), now_ps
    )
    inflow.excess -= cursor.load
    inflow.base = receiver.backlog.total - <int128>inflow.excess * now_ps
    inflow.watched = -(notice.remainder != 0 and receiver.backlog.total > process.stats.deepest)

    cdef int64_t beyond_ps = beyond_lookahead(solver.sandbox, script.cls)
    cdef int64_t stored_ps = ceil_ps(served_at + notice.forwarded) + beyond_ps
    add_mark(
        process.stats.received.tape,
        Mark(
            cost.wire * notice.amount, cost.memory * notice.amount,
            arrival_ps + script.first.time_ps + beyond_ps, stored_ps,
        ),
    )
    complete_both(solver, Winner(stored_ps, notice, cost, script.cls, served_at - to_fixed(now_ps)))


cdef void complete_empty(Solver* solver) noexcept nogil:
    cdef const Script* script = &solver.batch.scripts[solver.pattern.side_count]
    cdef const Notice* notice = script.first
    cdef int64_t stored_ps
    while notice != script.end:
        stored_ps = solver.solution.arrivals[notice.source].time_ps + notice.time_ps
        stored_ps += beyond_lookahead(solver.sandbox, notice.amount)
        complete_both(solver, Winner(stored_ps, notice, NULL, notice.amount, 0))
        notice += 1


cdef inline int64_t beyond_lookahead(const State* state, int32_t cls) noexcept nogil:
    return state.program.classes[cls].latency_ps - state.kernel.lookahead_ps


cdef inline void complete_both(Solver* solver, Winner stored) noexcept nogil:
    cdef const TransferClass* cls = &solver.sandbox.program.classes[stored.cls]
    cdef int64_t stored_ps = stored.time_ps
    stored.time_ps = stored_ps + ack_delay(cls, cls.latency_ps)
    contend(solver, &solver.winners[stored.notice.source], &stored)
    stored.time_ps = stored_ps + flag_delay(cls, cls.latency_ps)
    contend(solver, &solver.winners[stored.notice.destination], &stored)


cdef inline void contend(Solver* solver, Winner* winner, const Winner* rival) noexcept nogil:
    cdef CriticalPath held, offered
    if rival.time_ps == winner.time_ps:
        path_of(solver, winner, &held)
        path_of(solver, rival, &offered)
        if outranks(&offered, &held):
            winner[0] = rival[0]
    elif rival.time_ps > winner.time_ps:
        winner[0] = rival[0]


cdef void path_of(const Solver* solver, const Winner* winner, CriticalPath* path) noexcept nogil:
    path[0] = solver.solution.arrivals[winner.notice.source].path
    add_path(path, &solver.batch.paths[winner.notice - solver.batch.notices], 1)
    if winner.waited:
        charge_waiting(solver.sandbox, winner.cost, winner.cls, path, winner.waited)
