cdef enum:
    LONGEST_PAUSE = 64


cdef int open_shortcuts(State* state) except -1 nogil:
    state.kernel.types[<int>PULLED].handler = on_pulled
    open_catalogue(&state.shortcuts.catalogue, state.kernel.total)
    state.fabric.claims = <Claim*>zeroed(2 * state.kernel.total, sizeof(Claim))
    state.shortcuts.gathering = <Hold**>zeroed(state.program.participants_count, sizeof(Hold*))
    return open_period(state)


cdef void close_shortcuts(State* state) noexcept nogil:
    cdef Shortcuts* shortcuts = &state.shortcuts
    cdef int64_t i
    for i in range(state.program.participants_count if shortcuts.incomplete else 0):
        if shortcuts.gathering[i] != NULL and shortcuts.gathering[i].entry != NULL:
            unclaim(state, shortcuts.gathering[i])
            release_hold(state, shortcuts.gathering[i])
    for i in range(2 * state.kernel.total if state.fabric.claims != NULL else 0):
        if state.fabric.claims[i].hold != NULL:
            release_hold(state, unclaim(state, <Hold*>state.fabric.claims[i].hold))
    close_period(&shortcuts.period)
    close_catalogue(&shortcuts.catalogue)
    close_sandbox(shortcuts.sandbox)
    free_pool(&shortcuts.holds)
    free(shortcuts.gathering)
    free(state.fabric.claims)


cdef inline int arrive(
    State* state, int32_t participant, int32_t iteration, const CriticalPath* path
) except -1 nogil:
    cdef const Program* program = &state.program
    cdef const Participant* row = &program.participants[participant]
    cdef int32_t first = participant - row.position
    cdef const RankSchedule* schedule = &program.schedules[program.participants[first].schedule]
    cdef int32_t steps = schedule.end_step - schedule.first_step
    if not steps or (steps == 1 and not program.steps[schedule.first_step].receives):
        return False  # as in a send: the first participant waits for nobody
    cdef Hold** gathering = &state.shortcuts.gathering[first]
    if gathering[0] == NULL:
        gathering[0] = open_hold(state, first, iteration)
        state.shortcuts.incomplete += 1
    cdef Hold* hold = gathering[0]
    cdef bint held = hold.entry != NULL
    if held:
        hold.arrivals[row.position] = Moment(state.kernel.now_ps - hold.origin.time_ps, path[0])
    hold.arrived += 1
    if hold.arrived == schedule.size:
        gathering[0] = NULL
        state.shortcuts.incomplete -= 1
        if held:
            solve(state, hold)
        else:
            release(&state.shortcuts.holds, hold)
    return held


cdef Hold* open_hold(State* state, int32_t first, int32_t iteration) except NULL nogil:
    cdef Shortcuts* shortcuts = &state.shortcuts
    cdef Entry* entry = entry_of(state, &shortcuts.catalogue, first)
    cdef const Pattern* pattern = &entry.pattern
    cdef bint alone = pattern.shape != UNSOLVED and has_idle_sides(state, pattern)
    cdef Hold* hold = <Hold*>allocate(&shortcuts.holds, sizeof(Hold))
    cdef int32_t i, side
    memset(hold, 0, sizeof(Hold))
    hold.first, hold.iteration, hold.origin.time_ps = first, iteration, state.kernel.now_ps
    if not alone:
        return hold
    hold.arrivals = <Moment*>resized(NULL, pattern.size, sizeof(Moment))
    for i in range(pattern.size):
        hold.arrivals[i].time_ps = -1
    for i in range(pattern.side_count):
        side = pattern.sides[i].number
        if state.fabric.claims[side].iteration != iteration:
            hand_over(state, side, iteration)
        state.fabric.claims[side].hold = hold
    shortcuts.serial += 1
    entry.holds += 1
    hold.entry, hold.serial = entry, shortcuts.serial
    return hold


cdef inline bint has_idle_sides(State* state, const Pattern* pattern) noexcept nogil:
    cdef Hold* hold
    cdef int32_t i
    for i in range(pattern.side_count):
        hold = <Hold*>state.fabric.claims[pattern.sides[i].number].hold
        if hold != NULL:
            if not is_fixed(state, hold):
                return False
            commit(state, hold)
        if not is_idle(state, pattern.sides[i].number, pattern.slowest_pace):
            return False
    return True


cdef inline bint is_idle(const State* state, int32_t side, FixedTime pace) noexcept nogil:
    cdef int64_t notice_ps = state.kernel.now_ps + state.kernel.lookahead_ps
    cdef const RateEndpoint* endpoint = &process_at(state, side >> 1).rate
    if state.fabric.claims[side].transfers:
        return False
    if side & 1 == SENDER:
        return not endpoint.sender.active.size
    return endpoint.receiver.served_at + pace <= to_fixed(notice_ps) and (
        endpoint.receiver.backlog.total
        <= <int128>(notice_ps - endpoint.receiver.backlog_at_ps) << LOAD_BITS
    )


cdef inline bint is_fixed(const State* state, const Hold* hold) noexcept nogil:
    return (
        hold.solution != NULL
        and hold.origin.time_ps + hold.solution.fixed_ps < state.kernel.now_ps
    )


cdef int make_way(State* state, Hold* hold) except -1 nogil:
    if is_fixed(state, hold):
        commit(state, hold)
        return 0
    cdef Entry* entry = hold.entry
    if hold.owns_solution:
        entry.wasted += 1
        entry.pause = min(entry.wasted // 4, LONGEST_PAUSE)
    return replay(state, hold, hold.solution != NULL)


cdef int solve(State* state, Hold* hold) except -1 nogil:
    cdef const Pattern* pattern = &hold.entry.pattern
    cdef int32_t i
    hold.origin.path = hold.arrivals[0].path
    for i in range(pattern.size):
        add_path(&hold.arrivals[i].path, &hold.origin.path, -1)
    if not find_solution(state, hold):
        return replay(state, hold, False)
    if hold.origin.time_ps + hold.solution.last_ps > state.program.stop_ps:
        return replay(state, hold, False)

    cdef const Departure* departure
    cdef Moment moment
    for i in range(pattern.size):
        departure = &hold.solution.departures[i]
        moment = absolute(hold, &departure.end)
        skip_steps(state, hold.first + i, moment.time_ps, &moment.path)
        if departure.sent_ps >= 0:
            await_pulled(state, hold, i)
    if not pattern.side_count:
        commit(state, hold)
    return 0


cdef inline int find_solution(State* state, Hold* hold) except -1 nogil:
    """Returns whether the hold has one now."""
    cdef Shortcuts* shortcuts = &state.shortcuts
    cdef Catalogue* catalogue = &shortcuts.catalogue
    cdef Entry* entry = hold.entry
    cdef const Pattern* pattern = &entry.pattern
    if pattern.shape == RING:
        hold.solution, hold.owns_solution = new_solution(pattern, hold.arrivals), True
        shortcuts.taken.rings += 1
        solve_ring(&entry.ring, pattern, hold.solution)
        find_last(hold.solution, pattern)
        return True

    cdef uint64_t hashed = hash_of_arrivals(hold.arrivals, pattern.size)
    hold.solution = look_up(&entry.cache, hashed, hold.arrivals, pattern.size)
    if hold.solution != NULL:
        shortcuts.taken.remembered += 1
        return True
    cdef bint recurs = note_miss(&entry.cache, hashed) and catalogue.bytes < catalogue.most_bytes
    if not recurs and (pattern.shape == ANY_SHAPE or entry.pause):
        entry.pause = max(entry.pause - 1, 0)
        return False

    if shortcuts.sandbox == NULL:
        shortcuts.sandbox = open_sandbox(state)
    cdef State* sandbox = shortcuts.sandbox
    hold.solution, hold.owns_solution = new_solution(pattern, hold.arrivals), True
    if pattern.shape == ANY_SHAPE:
        shortcuts.taken.sandboxed += 1
        clear_sandbox(sandbox, state, pattern, hold.solution)
        if not run_in_sandbox(sandbox, pattern, hold.solution):
            return False
    else:
        if entry.batch.together == NULL:
            add_bytes(
                catalogue, entry,
                record_batch(sandbox, state, &entry.batch, pattern, catalogue.slots),
            )
        shortcuts.taken.batches += 1
        solve_batch(sandbox, state, &entry.batch, pattern, hold.solution)
    state.kernel.work += pattern.count
    find_last(hold.solution, pattern)
    if recurs:
        keep(&entry.cache, hashed, hold.solution)
        add_bytes(catalogue, entry, hold.solution.bytes)
        hold.owns_solution = False
    return True


cdef inline Moment absolute(const Hold* hold, const Moment* relative) noexcept nogil:
    cdef Moment moment = Moment(hold.origin.time_ps + relative.time_ps, relative.path)
    add_path(&moment.path, &hold.origin.path, 1)
    return moment


cdef int await_pulled(State* state, Hold* hold, int32_t member) except -1 nogil:
    """One call of `sent` stands for all of a member's, which keep its iteration from ending."""
    cdef const Departure* departure = &hold.solution.departures[member]
    cdef int32_t process = state.program.participants[hold.first + member].process
    cdef Moment left = absolute(hold, &departure.left)
    cdef int64_t sent_ps = hold.origin.time_ps + departure.sent_ps
    offer_data(process_at(state, process))
    if has_passed(&state.kernel, process, PULLED, sent_ps):  # a leaf of a tree, say
        return sent(state, process_at(state, process), left.time_ps, &left.path)
    cdef Pulled* pulled = <Pulled*>post(&state.kernel, process, PULLED, process, sent_ps)
    pulled.hold = hold if hold.entry.pattern.side_count else NULL
    pulled.serial, pulled.event.value, pulled.path = hold.serial, left.time_ps, left.path
    return 0


cdef int on_pulled(State* state, Event* event) except -1 nogil:
    cdef const Pulled* pulled = <Pulled*>event
    if pulled.hold != NULL and pulled.hold.serial != pulled.serial:  # it has been replayed
        return 0
    return sent(state, process_at(state, event.target), event.value, &pulled.path)


cdef void commit(State* state, Hold* hold) noexcept nogil:
    cdef Entry* entry = hold.entry
    cdef int64_t transfers = entry.pattern.count * entry.pattern.rounds
    if entry.pattern.shape == RING:
        commit_ring(state, &entry.ring, &entry.pattern, hold.solution, hold.origin.time_ps)
    else:
        commit_outcomes(state, &entry.pattern, hold.solution, hold.origin.time_ps)
    entry.committed += 1
    entry.wasted = 0
    state.progress.transfer_ends += 2 * transfers
    state.kernel.work += transfers >> 4
    release_hold(state, unclaim(state, hold))


cdef int replay(State* state, Hold* hold, bint promised) except -1 nogil:
    """If `promised`, the members were given their ends. Those that have left get stand-ins."""
    cdef Kernel* kernel = &state.kernel
    cdef int32_t size = hold.entry.pattern.size, i
    cdef const Participant* rows = &state.program.participants[hold.first]
    cdef const Departure* departures = hold.solution.departures if promised else NULL
    cdef StandIn* stand_ins = <StandIn*>zeroed(size if promised else 0, sizeof(StandIn))
    cdef int64_t origin_ps = hold.origin.time_ps
    cdef Moment arrival
    state.shortcuts.taken.replays += 1
    unclaim(state, hold)
    rewind(kernel, origin_ps)
    for i in range(size):
        if promised and has_expired(
            kernel, rows[i].process, rows[i].op, origin_ps + departures[i].end.time_ps
        ):
            stand_in(state, &stand_ins[i], hold.first + i, hold.iteration)
        if hold.arrivals[i].time_ps >= 0:
            arrival = absolute(hold, &hold.arrivals[i])
            restart_steps(state, hold.first + i, arrival.time_ps, &arrival.path)
    catch_up(kernel, state)
    for i in range(size if promised else 0):
        if stand_ins[i].instance.stands_in:
            stand_down(state, &stand_ins[i])
        if departures[i].sent_ps >= 0 and not has_passed(
            kernel, rows[i].process, PULLED, origin_ps + departures[i].sent_ps
        ):
            sent(state, process_at(state, rows[i].process), -1, &hold.origin.path)
    free(stand_ins)
    release_hold(state, hold)
    return 0


cdef inline Hold* unclaim(State* state, Hold* hold) noexcept nogil:
    cdef const Pattern* pattern = &hold.entry.pattern
    cdef int32_t i
    for i in range(pattern.side_count):
        state.fabric.claims[pattern.sides[i].number].hold = NULL
    return hold


cdef inline void release_hold(State* state, Hold* hold) noexcept nogil:
    """One that is still gathering lives on, to count its arrivals."""
    cdef bint complete = hold.arrived == hold.entry.pattern.size
    if hold.owns_solution:
        free(hold.solution)
    free(hold.arrivals)
    hold.entry.holds -= 1
    hold.entry, hold.serial = NULL, 0
    if complete:
        release(&state.shortcuts.holds, hold)


cdef int release_all(State* state) except -1 nogil:
    cdef Shortcuts* shortcuts = &state.shortcuts
    cdef int64_t i
    if shortcuts.gathering == NULL:
        return 0
    pass_until(&state.kernel, state.program.stop_ps)
    for i in range(state.program.participants_count if shortcuts.incomplete else 0):
        if shortcuts.gathering[i] != NULL and shortcuts.gathering[i].entry != NULL:
            replay(state, shortcuts.gathering[i], False)
    return commit_all(state)


cdef int commit_all(State* state) except -1 nogil:
    cdef int64_t i
    for i in range(2 * state.kernel.total):
        if state.fabric.claims[i].hold != NULL:
            commit(state, <Hold*>state.fabric.claims[i].hold)
    return drop_unused(state, &state.shortcuts.catalogue)
