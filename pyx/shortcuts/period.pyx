cdef enum:
    PROOF = 2               # iterations
    FEWEST_SKIPS = 2
    MARKS_ALLOWED = 1 << 20  # and one for every 8 operations skipped, whose timings take more
    SKIPS_PER_SIGNAL_CHECK = 1 << 6


cdef int open_period(State* state) except -1 nogil:
    cdef Period* period = &state.shortcuts.period
    cdef int64_t i
    if state.program.iterations < 2 + PROOF + FEWEST_SKIPS:
        return 0
    for i in range(state.program.jitters_count):
        if state.program.jitters[i]:
            return 0
    for i in range(state.kernel.count):
        if state.processes[i].stats.degraded:
            return 0
        period.ranks += state.processes[i].spec.ops > 0
    period.laps = <Lap*>zeroed(state.kernel.count, sizeof(Lap))
    return 0


cdef void close_period(Period* period) noexcept nogil:
    free(period.laps)
    free(period.marks)
    period.laps, period.marks = NULL, NULL


cdef void hand_over(State* state, int32_t side, int32_t iteration) noexcept nogil:
    cdef Claim* claim = &state.fabric.claims[side]
    cdef const Cost* costs = process_at(state, side >> 1).fabric.receiver.costs
    cdef FixedTime slowest_pace = 0
    cdef int64_t cls
    if state.shortcuts.period.laps != NULL:
        for cls in range(state.program.classes_count):
            slowest_pace = larger(slowest_pace, costs[cls].pace)
        if iteration < claim.iteration or not is_idle(state, side, slowest_pace):
            start_proof(state)
    claim.iteration = iteration


cdef void start_proof(State* state) noexcept nogil:
    cdef Period* period = &state.shortcuts.period
    if not period.park_before:
        period.steady_from, period.arrived = state.progress.last_iteration + 1, 0


cdef int complete_lap(State* state, LogicalProcess* process, int32_t iteration) except -1 nogil:
    cdef Period* period = &state.shortcuts.period
    cdef Lap* lap = &period.laps[process.id]
    cdef Moment step = Moment(state.kernel.now_ps - lap.began.time_ps, process.stats.activity.path)
    add_path(&step.path, &lap.began.path, -1)
    lap.began = Moment(state.kernel.now_ps, process.stats.activity.path)
    if period.park_before:
        if iteration < period.park_before:
            return False
        period.arrived += 1
        if period.arrived == period.ranks:
            end_all_traffic(state)
            if period.marks == NULL:
                begin_taping(state)
            else:
                skip_iterations(state)
        return True

    if not step.time_ps or memcmp(&step, &period.step, sizeof(Moment)):
        period.step = step
        start_proof(state)
    elif iteration == period.steady_from + PROOF:
        period.arrived += 1
        if period.arrived == period.ranks:
            plan_skips(state, iteration)
    return False


cdef void plan_skips(State* state, int32_t slowest) noexcept nogil:
    """The slowest rank is beginning that iteration. Those skipped must end before the stop."""
    cdef Period* period = &state.shortcuts.period
    cdef int64_t taped = max(state.progress.last_iteration, slowest) + 1
    cdef int64_t ending = (state.program.stop_ps - state.kernel.now_ps) // period.step.time_ps
    period.skips = min(state.program.iterations, slowest + ending) - taped - 1
    period.park_before, period.arrived = taped, 0
    # A run that cannot reach its stop will be refused, and had better not fill the memory first.
    if period.skips < FEWEST_SKIPS or (
        slowest + ending > state.program.iterations and not state.program.stop_ps >> 62
    ):
        close_period(period)


cdef int end_all_traffic(State* state) except -1 nogil:
    drain(&state.kernel, state)
    return commit_all(state)


cdef int begin_taping(State* state) except -1 nogil:
    """Every iteration has the same transfers, and a pull's requests take a mark at its sender."""
    cdef Period* period = &state.shortcuts.period
    cdef int64_t marks = 0, ops = 0, iterations = period.park_before, i
    cdef LogicalProcess* process
    cdef Lap* lap
    for i in range(state.kernel.count):
        process, lap = &state.processes[i], &period.laps[i]
        lap.received.count = process.stats.received.transfers // iterations
        lap.sent.count = process.stats.sent.transfers // iterations + lap.received.count
        lap.computed.count = 2 * process.spec.ops
        marks += lap.sent.count + lap.received.count + lap.computed.count
        ops += process.spec.ops
    resume_all(state, 0)
    if marks > MARKS_ALLOWED + ops * period.skips // 8:
        close_period(period)
        return 0
    period.marks = <Mark*>resized(NULL, marks, sizeof(Mark))
    cdef Mark* room = period.marks
    for i in range(state.kernel.count):
        process, lap = &state.processes[i], &period.laps[i]
        lap.before = process.stats.activity
        process.stats.sent.tape = blank_tape(&lap.sent, &room)
        process.stats.received.tape = blank_tape(&lap.received, &room)
        process.stats.activity.tape = blank_tape(&lap.computed, &room)
    period.park_before, period.arrived = period.park_before + 1, 0
    return 0


cdef Tape* blank_tape(Tape* tape, Mark** room) noexcept nogil:
    tape.marks = room[0]
    room[0] += tape.count
    tape.count = 0
    return tape


cdef int skip_iterations(State* state) except -1 nogil:
    cdef Period* period = &state.shortcuts.period
    cdef int64_t skips = period.skips, done = period.park_before, i
    cdef LogicalProcess* process
    check_clock(state.kernel.now_ps + <int128>skips * period.step.time_ps)
    for i in range(state.kernel.count):
        process = &state.processes[i]
        play_lap(&process.stats, &period.laps[i], skips, period.step.time_ps)
        repeat_traffic(&process.stats, done, done + skips)
        if process.spec.ops:
            repeat_activity(&process.stats.activity, &period.laps[i].before, skips)
            add_path(&process.stats.activity.path, &period.step.path, skips)
            process.stats.activity.path_ps += skips * period.step.time_ps
            repeat_iteration(state, process, skips, period.step.time_ps)
    state.progress.transfer_ends += state.progress.transfer_ends // done * skips
    state.shortcuts.taken.iterations = skips
    resume_all(state, skips * period.step.time_ps)
    close_period(period)
    return 0


cdef int play_lap(Stats* stats, const Lap* lap, int64_t skips, int64_t step_ps) except -1 nogil:
    """As the taped iteration, which is not accounted yet, and as each one skipped."""
    cdef int64_t i
    stats.sent.tape = stats.received.tape = stats.activity.tape = NULL
    for i in range(skips + 1):
        if lap.sent.count:
            play_tape(stats, True, &lap.sent, i * step_ps)
        if lap.received.count:
            play_tape(stats, False, &lap.received, i * step_ps)
        if lap.computed.count:
            play_compute(&stats.activity, &lap.computed, i * step_ps)
        if not i % SKIPS_PER_SIGNAL_CHECK:
            check_signals()
    return 0


cdef int resume_all(State* state, int64_t later_ps) except -1 nogil:
    cdef const Lap* laps = state.shortcuts.period.laps
    cdef int32_t i
    restart_clock(&state.kernel)
    for i in range(state.kernel.count):
        if state.processes[i].spec.ops:
            resume(state, &state.processes[i], laps[i].began.time_ps + later_ps)
    return 0
